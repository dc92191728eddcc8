#include "hpcrun-like/events/sampling.hpp"

#include <cerrno>
#include <fstream>

#include "hpcrun-like/events/perf_events.hpp"
#include "hpcrun-like/launcher/perf_access.hpp"

namespace sonde::events {
namespace {

using launcher::Rate;

std::optional<std::uint64_t> number_in_file(const char* path) {
  std::uint64_t number = 0;
  return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

Machine examine_machine() {
  Machine machine{
      .highest_frequency = number_in_file("/proc/sys/kernel/perf_event_max_sample_rate").value_or(UINT64_MAX),
      .try_open = &perf_error};
  const auto performance = number_in_file("/sys/bus/event_source/devices/cpu_core/type");
  const auto efficiency = number_in_file("/sys/bus/event_source/devices/cpu_atom/type");
  if (performance && efficiency)
    machine.core_kinds = {static_cast<std::uint32_t>(*performance), static_cast<std::uint32_t>(*efficiency)};
  return machine;
}

// A generic event names its PMU in the top half of its config, and otherwise goes to the performance cores.
void spread_over_cores(const std::string& name, const Machine& machine, Sampling& sampling) {
  perf_event_attr& event = sampling.event;
  if (machine.core_kinds.empty() || event.type == PERF_TYPE_SOFTWARE) return;
  sampling.is_for_one_kind = true;
  if (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE) {
    perf_event_attr second = event;
    second.config |= std::uint64_t{machine.core_kinds[1]} << 32;
    event.config |= std::uint64_t{machine.core_kinds[0]} << 32;
    if (machine.try_open(second) == 0) sampling.second_config = second.config;
  }
  if (sampling.second_config) return;
  sampling.warning = name + " is counted only while a thread is on the " +
                     (event.type == machine.core_kinds[1] ? "efficiency" : "performance") +
                     " cores; bind the program to those";
}

// The kernel gives only a number, so the cause is found by asking for less.
std::string explain_refusal(const std::string& name, perf_event_attr event, int error,
                            const Machine& machine) {
  if (event.precise_ip != 0) {
    event.precise_ip = 0;
    if (machine.try_open(event) == 0) {
      return "this processor cannot sample it that precisely in user code alone (AMD's IBS may not at all"
             "); use :P for the most that it can";
    }
  }
  if (event.sample_period != 0) {
    event.sample_period = event.freq = 0;
    if (machine.try_open(event) == 0) {
      return (error == EOPNOTSUPP ? "its counter cannot interrupt; write "
                                  : "the kernel refuses that rate; choose another, or write ") +
             name + "@read";
    }
  }
  return launcher::explain_perf_error(error, happens_in_kernel(event));
}

// For a frequency, Linux starts a software event at a period of 1, and reckons each next period from the last
// but one. In a burst of faults that runs away, and no sample comes again. A fault costs about as much as a
// signal, so a fixed period bounds the cost as well.
bool needs_fixed_period(const perf_event_attr& event) {
  return event.type == PERF_TYPE_SOFTWARE &&
         (event.config == PERF_COUNT_SW_PAGE_FAULTS || event.config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

}  // namespace

const Machine& this_machine() {
  static const Machine machine = examine_machine();
  return machine;
}

Sampling plan_sampling(const std::string& name, const perf_event_attr& event, Rate rate, bool is_default,
                       const Machine& machine) {
  constexpr std::uint64_t faults_in_sample = 101;  // a prime, so as to keep step with no loop
  if (is_default && needs_fixed_period(event)) rate = {Rate::Kind::period, faults_in_sample};
  Sampling sampling{event};
  const bool overflows = !happens_in_kernel(event);
  sampling.event.freq = overflows && rate.kind == Rate::Kind::frequency ? 1 : 0;
  sampling.event.sample_period = overflows ? rate.value : 0;
  if (sampling.event.freq != 0 && rate.value > machine.highest_frequency) {
    sampling.event.sample_freq = machine.highest_frequency;
    if (!is_default) {
      sampling.obstacle =
          "kernel.perf_event_max_sample_rate allows at most f" + std::to_string(machine.highest_frequency);
      return sampling;
    }
  }
  // The kernel gives up some faults when a signal is pending, and a signal for each would repeat them for
  // ever.
  const bool counts_attempts = event.type == PERF_TYPE_SOFTWARE && event.config == PERF_COUNT_SW_PAGE_FAULTS;
  if (counts_attempts && sampling.event.freq == 0 && rate.value == 1) sampling.event.sample_period = 2;
  spread_over_cores(name, machine, sampling);
  if (const int error = machine.try_open(sampling.event))
    sampling.obstacle = explain_refusal(name, sampling.event, error, machine);
  return sampling;
}

}  // namespace sonde::events
