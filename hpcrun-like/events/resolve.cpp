#include "hpcrun-like/events/resolve.hpp"

#include <set>

#include "common/error.hpp"
#include "common/schema/settings.hpp"
#include "common/text.hpp"
#include "hpcrun-like/events/papi_events.hpp"
#include "hpcrun-like/events/perf_events.hpp"
#include "hpcrun-like/events/sampling.hpp"
#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::events {
namespace {

using launcher::Event;
using launcher::Rate;
using schema::Setting;

constexpr std::string_view papi_prefix = "papi::";
// A period that suits one event makes another overflow so often that the kernel throttles it.
constexpr Rate usual_rate{Rate::Kind::frequency, 300};
constexpr std::size_t most_counters = 16;

struct Counter {
  std::optional<perf_event_attr> perf;  // none if only PAPI can read it
  std::string papi_name;
  bool counts_for_node = false;
  std::string obstacle;
};

bool has_papi_prefix(const std::string& name) { return lower_case(name).starts_with(papi_prefix); }

Error unknown_event(const std::string& name) {
  std::vector<std::string> names;
  for (const launcher::NamedSource& source : launcher::named_sources()) names.emplace_back(source.name);
  for (const UsualEvent& event : usual_events()) names.emplace_back(event.name);
  for (const PapiEvent& event : papi_events()) names.push_back(event.name);
  for (const NativeEvent& event : native_events()) names.push_back(event.name);
  const bool has_prefix = has_papi_prefix(name);
  const bool means_wall_time = lower_case(name).starts_with("wall");  // as older hpcrun's WALLCLOCK
  const auto guess =
      means_wall_time ? "REALTIME" : nearest(name.substr(has_prefix ? papi_prefix.size() : 0), names);
  return Error("unknown event '" + name + "'; " +
               (guess ? "did you mean '" + std::string(has_prefix ? papi_prefix : "") + *guess + "'?"
                      : "`sonde events` lists the events"));
}

// PAPI binds a preset to one kind of core, and the kernel's generic events exist on both.
std::string generic_name(const std::string& name) {
  constexpr std::pair<std::string_view, const char*> same[] = {{"papi_tot_cyc", "cycles"},
                                                               {"papi_tot_ins", "instructions"},
                                                               {"papi_ref_cyc", "ref-cycles"},
                                                               {"papi_br_ins", "branches"},
                                                               {"papi_br_msp", "branch-misses"}};
  for (const auto& [preset, generic] : same) {
    if (!this_machine().core_kinds.empty() && lower_case(name) == preset) return generic;
  }
  return name;
}

Counter find_counter(const std::string& name) {
  const bool has_prefix = has_papi_prefix(name);
  Counter counter{.papi_name = name.substr(has_prefix ? papi_prefix.size() : 0)};
  // PAPI's names for the CPU's own events are libpfm4's.
  counter.perf = encode_perf_event(generic_name(counter.papi_name));
  if (!counter.perf) {
    const std::optional<PapiEvent> event = find_papi_event(counter.papi_name);
    if (!event && is_uncore(counter.papi_name)) {
      counter.obstacle =
          "an uncore event needs PAPI with its perf_event_uncore component, :cpu=N after its name, "
          "and kernel.perf_event_paranoid at 0 or less";
      return counter;
    }
    const bool is_papis = has_prefix || lower_case(name).starts_with("papi_");
    if (!event && (!is_papis || papi_obstacle().empty())) throw unknown_event(name);
    counter.obstacle = event ? event->obstacle : papi_obstacle();
    counter.counts_for_node = event && event->counts_for_node;
    if (event && !event->counter.empty()) counter.perf = encode_perf_event(event->counter);
  }
  if (counter.perf && counter.perf->exclude_user != 0 && !happens_in_kernel(*counter.perf))
    counter.obstacle = "counters count user code only; leave out :k";
  if (counter.obstacle.empty()) {
    counter.obstacle = counter.perf ? perf_obstacle(*counter.perf) : papi_reading_obstacle(counter.papi_name);
  }
  // PAPI goes by the processor's model, and does not know that a virtual machine hides the counters.
  if (!counter.obstacle.empty() && !counter.perf && papi_obstacle().empty() &&
      counter.papi_name.starts_with("PAPI_")) {
    const std::string cause = perf_obstacle(*encode_perf_event("cycles"));
    if (!cause.empty()) counter.obstacle = cause;
  }
  return counter;
}

Error no_group(const std::string& name, const std::string& text) {
  return Error("only counters form a group, so give " + name + " in '" + text + "' an -e of its own");
}

// hpcrun's groups, `A,B` and `{A,B}@RATE`. Each member is sampled in its own right.
std::vector<Event> members_of(const std::string& text) {
  const Event group = launcher::parse_event(text);
  std::string names = group.name;
  std::erase_if(names, [](char letter) { return letter == '{' || letter == '}'; });
  std::vector<Event> members;
  for (const std::string& name : split(names, ',')) {
    members.push_back(launcher::parse_event(name + text.substr(group.name.size())));
    if (launcher::find_source(members.back()) != nullptr) throw no_group(name, text);
  }
  return members;
}

// About how far apart its samples are. An overflow that the handler itself causes would never end.
std::uint64_t period_ns_of(const Event& event, const perf_event_attr& counted, Rate rate) {
  constexpr double usual_frequency = 200;
  constexpr double allowance_for_noise = 1.5;
  auto frequency = static_cast<double>(rate.value);
  if (rate.kind == Rate::Kind::period)
    frequency = events_per_second(counted) / static_cast<double>(rate.value);
  if (frequency > allowance_for_noise * launcher::highest_frequency) {
    throw Error("bad period in '" + event.text + "': that is over " +
                std::to_string(launcher::highest_frequency) +
                " samples a second; lengthen it, or give a frequency, as in " + event.name + "@f300");
  }
  return static_cast<std::uint64_t>(1e9 / (frequency >= 1 ? frequency : usual_frequency));
}

std::string start_of(Setting setting) { return std::string(name_of(setting)) + "="; }

// In the form of sources/perf.hpp.
std::string perf_settings(const Event& event, const Sampling& sampling) {
  const perf_event_attr& counted = sampling.event;
  const unsigned kinds_of_core = sampling.second_config ? 2 : sampling.is_for_one_kind ? 1 : 0;
  std::string lines = start_of(Setting::perf);
  for (const std::uint64_t number : std::initializer_list<std::uint64_t>{
           counted.type, counted.config, counted.config1, counted.config2, counted.precise_ip, counted.freq,
           counted.sample_period, kinds_of_core, sampling.second_config.value_or(0)}) {
    lines += std::to_string(number) + ",";
  }
  lines += event.name + "," + event.text + "\n";
  if (counted.sample_period != 0) {
    const Rate rate{counted.freq != 0 ? Rate::Kind::frequency : Rate::Kind::period, counted.sample_period};
    lines += start_of(Setting::period) + std::to_string(period_ns_of(event, counted, rate)) + "\n";
  }
  if (!sampling.warning.empty()) lines += "warn=" + sampling.warning + "\n";
  // A hardware counter's interrupt comes late, and may land in a system call. And PAPI would pin its events
  // to the counters, which could leave none for this one.
  if (counted.type != PERF_TYPE_SOFTWARE)
    lines += "preload=waits\n" + start_of(Setting::papi_multiplexed) + "1\n";
  return lines;
}

// Unstated if nobody has given one.
Rate stated_rate(const Event& event, const Counter& counter, const std::string& default_rate) {
  if (counter.perf && counter.perf->sample_period != 0) {
    if (event.rate.kind != Rate::Kind::unstated)
      throw Error("'" + event.text + "' has two rates; leave out one");
    return launcher::parse_rate(
        (counter.perf->freq != 0 ? "f" : "") + std::to_string(counter.perf->sample_period), event.text);
  }
  if (event.rate.kind != Rate::Kind::unstated || default_rate.empty()) return event.rate;
  return launcher::parse_rate(default_rate, "-c");
}

std::string settings_for(const Event& event, const std::string& default_rate) {
  const Counter counter = find_counter(event.name);
  const auto check = [&](const std::string& obstacle) {
    if (!obstacle.empty()) throw Error("cannot measure " + event.text + ": " + obstacle);
  };
  check(counter.obstacle);
  const Rate rate = stated_rate(event, counter, default_rate);
  if (counter.perf && (rate.kind != Rate::Kind::read || happens_in_kernel(*counter.perf))) {
    const bool is_default = rate.kind == Rate::Kind::unstated;
    const Sampling sampling =
        plan_sampling(event.name, *counter.perf, is_default ? usual_rate : rate, is_default, this_machine());
    check(sampling.obstacle);
    return perf_settings(event, sampling);
  }
  if (counter.perf) check(papi_reading_obstacle(counter.papi_name));
  // The plug-in knows the prefix in lower case only.
  const std::string prefix(has_papi_prefix(event.name) ? papi_prefix : "");
  return start_of(counter.counts_for_node ? Setting::papi_for_node : Setting::papi) + prefix +
         counter.papi_name + "\nload=papi\n";
}

}  // namespace

std::string resolve_counters(std::span<const std::string> events, const std::string& default_rate) {
  std::string lines;
  std::set<std::string> names;
  for (const std::string& text : events) {
    for (const Event& event : members_of(text)) {
      if (!names.insert(lower_case(event.name)).second)
        throw Error("the event " + event.name + " is given twice");
      if (names.size() > most_counters)
        throw Error("at most " + std::to_string(most_counters) + " counters fit in a run");
      lines += settings_for(event, default_rate);
    }
  }
  return lines;
}

std::string counter_obstacle(const std::string& name) { return find_counter(name).obstacle; }

}  // namespace sonde::events
