#include "viewer-cli/model/counters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/model/foreign_metrics.hpp"

namespace sonde::viewer {
namespace {

// A count that rests on fewer samples is mostly chance.
constexpr double least_counter_samples = 10;
// A miss costs some hundred cycles, of which a core hides most.
constexpr double many_misses = 5, few_misses = 0.5;
constexpr double stalled_rate = 1, busy_rate = 2;  // instructions a cycle
constexpr double most_slots = 0.5;

class Counts {
 public:
  Counts(const Analysis& analysis, const Extent& extent) : analysis_(analysis), extent_(extent) {}

  // By the first of its names that the run has. A divisor must rest on enough samples.
  std::optional<double> of(std::initializer_list<std::string_view> names, bool is_divisor = false) const {
    const std::vector<Metric>& metrics = analysis_.experiment().metrics;
    for (const std::string_view name : names) {
      // An event of libpfm4's has a unit mask, which is a part of its name and no modifier.
      const auto metric = std::ranges::find_if(metrics, [&](const Metric& one) {
        return name.find(':') != name.npos ? (plain_name(one.name) + ":").starts_with(std::string(name) + ":")
                                           : counter_name(one.name) == name;
      });
      if (metric == metrics.end()) continue;
      const double count = analysis_.costs(metric - metrics.begin()).of(extent_);
      const bool is_sound = count > 0 && count >= least_counter_samples * metric->sample_weight;
      return is_sound || !is_divisor ? std::optional(count) : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  const Analysis& analysis_;
  const Extent& extent_;
};

// Intel's, by libpfm4's names. Before Ice Lake a core has four slots a cycle, and does not count the back
// end's.
std::optional<TopDown> top_down_of(const Counts& counts, std::optional<double> cycles) {
  constexpr double slots_a_cycle = 4;
  const auto retired = counts.of({"uops_retired:slots", "uops_retired:retire_slots"}),
             unfed = counts.of({"idq_uops_not_delivered:core"});
  if (!retired || !unfed) return std::nullopt;
  const auto slots = counts.of({"topdown:slots_p", "topdown:slots"}, true),
             stalled = counts.of({"topdown:backend_bound_slots"});
  if (slots && stalled) {
    // Sampled counts need not add up.
    const double known = *retired + *unfed + *stalled, whole = std::max(*slots, known);
    return TopDown{*retired / whole, 1 - known / whole, *unfed / whole, *stalled / whole};
  }
  const auto issued = counts.of({"uops_issued:any"}), recovering = counts.of({"int_misc:recovery_cycles"});
  if (!cycles || !issued || !recovering) return std::nullopt;
  const double wasted = std::max(*issued - *retired + slots_a_cycle * *recovering, 0.0);
  const double known = *retired + wasted + *unfed, whole = std::max(slots_a_cycle * *cycles, known);
  return TopDown{*retired / whole, wasted / whole, *unfed / whole, 1 - known / whole};
}

}  // namespace

CounterReading read_counters(const Analysis& analysis, const Extent& extent) {
  const Counts counts(analysis, extent);
  const auto cycles = counts.of({"cycles", "cpu_cycles", "papi_tot_cyc", "perf_count_hw_cpu_cycles",
                                 "unhalted_core_cycles", "cycles_not_in_halt"},
                                true);
  const auto instructions = counts.of({"instructions", "papi_tot_ins", "perf_count_hw_instructions",
                                       "instructions_retired", "retired_instructions", "inst_retired"},
                                      true);
  const auto misses = counts.of(
      {"cache_misses", "llc_load_misses", "llc_misses", "papi_l3_tcm", "perf_count_hw_cache_misses"});
  CounterReading reading{.top_down = top_down_of(counts, cycles)};
  if (cycles && instructions) reading.instructions_a_cycle = *instructions / *cycles;
  if (misses && instructions) reading.misses_a_thousand = 1000 * *misses / *instructions;
  return reading;
}

std::optional<bool> CounterReading::waits_for_memory() const {
  if ((instructions_a_cycle && *instructions_a_cycle >= busy_rate) ||
      (top_down && top_down->retiring >= most_slots))
    return false;
  if (!misses_a_thousand) return std::nullopt;
  if (*misses_a_thousand < few_misses) return false;
  const bool is_stalled = (instructions_a_cycle && *instructions_a_cycle < stalled_rate) ||
                          (top_down && top_down->back_end >= most_slots);
  return is_stalled && *misses_a_thousand >= many_misses ? std::optional(true) : std::nullopt;
}

std::string CounterReading::text() const {
  std::vector<std::string> parts;
  if (instructions_a_cycle)
    parts.push_back(fmt::format("{:.2f} instructions a cycle", *instructions_a_cycle));
  if (misses_a_thousand)
    parts.push_back(fmt::format("{:.1f} cache misses in 1,000 instructions", *misses_a_thousand));
  if (top_down) {
    parts.push_back(fmt::format("{} retiring, {} bad speculation, {} front end, {} back end",
                                percent(top_down->retiring), percent(top_down->bad_speculation),
                                percent(top_down->front_end), percent(top_down->back_end)));
  }
  return parts.empty() ? "" : " Counters: " + joined(parts, "; ") + ".";
}

}  // namespace sonde::viewer
