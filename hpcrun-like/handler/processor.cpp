#include "hpcrun-like/handler/processor.hpp"

#include <bit>
#include <cstdint>

#include "common/schema/processor.hpp"
#include "hpcrun-like/arch/processor.hpp"
#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/store/process.hpp"
#include "hpcrun-like/store/rows.hpp"

namespace sonde::runtime {
namespace {

using namespace schema::processor;

// Ranks run the same loops, so the first few stand for all.
constexpr std::uint32_t most_ranks_with_spans = 64;

// The least and the greatest values at one call path of one thread.
struct Extremes {
  std::atomic<std::uint64_t> key;
  std::int64_t least[arch::general_register_count], greatest[arch::general_register_count];
};

constinit Extremes all_extremes[1024]{};
constinit std::atomic<int> described_in = 0, timed_in = 0;  // a pid, since a fork has a file of its own

bool is_first_in_process(std::atomic<int>& done_in) {
  return done_in.load(std::memory_order_relaxed) != process.pid &&
         done_in.exchange(process.pid) != process.pid;
}

// Few call paths have such a share at any time, so the rows stay few however long the run is.
bool is_hot(Profile& profile, Item item) {
  constexpr std::uint64_t least_periods = 2, one_in = 200;
  const std::uint64_t* cpu_ns = profile.counter(item, clock_settings.metric_of(TimePart::cpu));
  return cpu_ns != nullptr &&
         *cpu_ns >= std::max(least_periods, profile.counters().samples / one_in) * clock_settings.period_ns();
}

// Null if its part of the table is full.
Extremes* extremes_at(const Profile& profile, Item item) {
  constexpr std::size_t most_probes = 8;
  const std::uint64_t key =
      combine_words(combine_words(process.pid, profile.id()), static_cast<std::uint64_t>(item)) | 1;
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    Extremes& slot = all_extremes[((key >> 32) + probe) % std::size(all_extremes)];
    std::uint64_t found = 0;
    if (slot.key.compare_exchange_strong(found, key) || found == key) return &slot;
  }
  return nullptr;
}

void record_spans(Profile& profile, Item item, const ucontext_t& context) {
  Extremes* extremes = extremes_at(profile, item);
  if (extremes == nullptr) return;
  auto* row = row_at<SpanRow>(profile, item);
  if (row == nullptr) return;
  std::uint64_t words[4] = {};
  for (unsigned number = 0; number < arch::general_register_count; ++number) {
    const std::int64_t value = arch::general_register(context, number);
    std::int64_t &least = extremes->least[number], &greatest = extremes->greatest[number];
    least = row->samples == 0 ? value : std::min(least, value);
    greatest = row->samples == 0 ? value : std::max(greatest, value);
    const std::uint64_t span = static_cast<std::uint64_t>(greatest) - static_cast<std::uint64_t>(least);
    words[number / 8] |= static_cast<std::uint64_t>(std::bit_width(span)) << number % 8 * 8;
  }
  *row = {row->context,     arch::interrupted_address(context) % SpanRow::page_size,
          row->samples + 1, words[0],
          words[1],         words[2],
          words[3]};
}

void record_denormals(Profile& profile, Item item, std::uint32_t registers, std::uint64_t weight_ns) {
  constexpr double normal = 1.5, denormal = 1e-310;
  if (is_first_in_process(timed_in)) {
    row_with_keys<PenaltyRow>(profile, {arch::time_multiplications(std::bit_cast<std::uint64_t>(normal)),
                                        arch::time_multiplications(std::bit_cast<std::uint64_t>(denormal))});
  }
  for (; registers != 0; registers &= registers - 1) {
    const auto number = static_cast<std::uint64_t>(std::countr_zero(registers));
    if (auto* row = row_with_keys<DenormalRow>(profile, {static_cast<std::uint32_t>(item), number})) {
      ++row->samples;
      row->ns += weight_ns;
    }
  }
}

}  // namespace

void record_processor(Thread& thread, Item item, const ucontext_t& context, std::uint64_t weight_ns) {
  if (is_first_in_process(described_in))
    row_with_keys<ProcessorRow>(
        thread.profile, {arch::widest_vector_bits(),
                         arch::tells_cache_size ? arch::largest_cache_bytes() : process.cache_bytes.load()});
  if (!clock_settings.is_on || !is_hot(thread.profile, item)) return;
  if (configuration.rank < most_ranks_with_spans) record_spans(thread.profile, item, context);
  if (const std::uint32_t registers = arch::registers_with_denormals(context); registers != 0)
    record_denormals(thread.profile, item, registers, weight_ns);
}

}  // namespace sonde::runtime
