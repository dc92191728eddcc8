#include "hpcrun-like/launcher/clocks.hpp"

#include <sys/utsname.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "common/error.hpp"
#include "hpcrun-like/launcher/perf_access.hpp"

namespace sonde::launcher {
namespace {

constexpr std::uint64_t ns_per_second = 1'000'000'000;
constexpr std::uint64_t ns_per_microsecond = 1000;
constexpr std::uint64_t default_period_ns = 5'000'000;

std::uint64_t period_ns_of(const Event& event) {
  constexpr std::uint64_t shortest_ns = ns_per_second / highest_frequency;
  if (event.name.find(',') != std::string::npos || event.rate.kind == Rate::Kind::read) {
    throw Error("bad period in '" + event.text +
                "': a clock takes @MICROSECONDS or @fHZ, and an -e of its own");
  }
  if (event.rate.kind == Rate::Kind::unstated) return default_period_ns;
  if (event.rate.kind == Rate::Kind::frequency) return ns_per_second / event.rate.value;
  if (event.rate.value * ns_per_microsecond < shortest_ns) {
    throw Error("bad period in '" + event.text + "': the shortest is " +
                std::to_string(shortest_ns / ns_per_microsecond) + " microseconds");
  }
  return event.rate.value * ns_per_microsecond;
}

void add_clock(const std::string& kind, const Event& event, Plan& plan) {
  if (plan.has("clock"))
    throw Error("'" + event.text + "' is a second clock; choose CPUTIME or REALTIME, once");
  const std::string period = std::to_string(period_ns_of(event));
  const std::string default_rate = "@" + std::to_string(default_period_ns / ns_per_microsecond);
  const bool has_rate = event.rate.kind != Rate::Kind::unstated;
  plan.set("clock", kind + "," + period + "," + event.text + (has_rate ? "" : default_rate));
  plan.set("period", period);
}

std::uint64_t tick_ns() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
}

// Before Linux 5.10, a CPU timer could fire inside a system call.
bool cpu_timers_interrupt_calls() {
  utsname names{};
  uname(&names);
  return strverscmp(names.release, "5.10") < 0;
}

}  // namespace

void add_cpu_clock(const Event& event, const Options& /*options*/, Plan& plan) {
  bool is_fine = period_ns_of(event) < tick_ns();
  if (is_fine) {
    perf_event_attr task_clock{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
    task_clock.exclude_kernel = task_clock.exclude_hv = 1;
    is_fine = static_cast<bool>(open_perf_event(task_clock));
    if (const int error = errno; !is_fine && event.rate.kind != Rate::Kind::unstated) {
      plan.warn(event.text + " gets only " + std::to_string(ns_per_second / tick_ns()) +
                " samples a second, the kernel's tick, though totals stay right: " +
                explain_perf_error(error, false));
    }
  }
  add_clock(is_fine ? "fine-cpu" : "cpu", event, plan);
  if (cpu_timers_interrupt_calls()) plan.preload("waits");
}

void add_wall_clock(const Event& event, const Options& /*options*/, Plan& plan) {
  add_clock("wall", event, plan);
  plan.set("heartbeat", "1");
  plan.preload("waits");
}

}  // namespace sonde::launcher
