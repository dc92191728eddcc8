#include "hpcrun-like/launcher/clocks.hpp"

#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "common/error.hpp"
#include "hpcrun-like/arch/abi.hpp"
#include "hpcrun-like/launcher/perf_access.hpp"

namespace sonde::launcher {
namespace {

constexpr std::uint64_t ns_per_second = 1'000'000'000;
constexpr std::uint64_t ns_per_microsecond = 1000;
constexpr std::uint64_t default_period_ns = 5'000'000;
constexpr std::uint64_t full_rate_samples = 4000;  // see time/slowdown.hpp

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

std::uint64_t tick_ns() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
}

bool cpu_timers_interrupt_calls() {
  utsname names{};
  uname(&names);
  return strverscmp(names.release, arch::first_kernel_with_deferred_timers) < 0;
}

int task_clock_error() {
  perf_event_attr task_clock{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  task_clock.exclude_kernel = task_clock.exclude_hv = task_clock.disabled = 1;
  return open_perf_event(task_clock) ? 0 : errno;
}

// A seccomp filter may answer the call by killing the caller, so a child makes it.
int task_clock_error_in_child() {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    _exit(task_clock_error());
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

void add_clock(const std::string& kind, const Event& event, Plan& plan) {
  if (plan.has(Setting::clock))
    throw Error("'" + event.text + "' is a second clock; choose CPUTIME or REALTIME, once");
  const std::uint64_t period_ns = period_ns_of(event);
  const std::string default_rate = "@" + std::to_string(default_period_ns / ns_per_microsecond);
  const bool has_rate = event.rate.kind != Rate::Kind::unstated;
  plan.set(Setting::clock,
           kind + "," + std::to_string(period_ns) + "," + event.text + (has_rate ? "" : default_rate));
  plan.set(Setting::period, std::to_string(period_ns));
  if (!has_rate) plan.set(Setting::full_rate_samples, std::to_string(full_rate_samples));
  if (cpu_timers_interrupt_calls()) plan.set(Setting::interrupting_ticks, "1");

  // The first perf event on a machine takes milliseconds to open, so it is tried here only where that
  // matters.
  const bool is_filtered = prctl(PR_GET_SECCOMP) > 0;
  const bool needs_task_clock = has_rate && period_ns < tick_ns();
  const int error = is_filtered ? task_clock_error_in_child() : needs_task_clock ? task_clock_error() : 0;
  if (error == 0) plan.set(Setting::task_clock, is_filtered ? "filtered" : "free");
  if (error != 0 && needs_task_clock) {
    plan.warn(event.text + " gets only " + std::to_string(ns_per_second / tick_ns()) +
              " samples a second, the kernel's tick, though totals stay right: " +
              explain_perf_error(error, false));
  }
}

}  // namespace

void add_cpu_clock(const Event& event, const Options& /*options*/, Plan& plan) {
  add_clock("cpu", event, plan);
}

void add_spare_clock(Plan& plan) {
  plan.set(Setting::spare_clock, "cpu," + std::to_string(default_period_ns) + ",CPUTIME@" +
                                     std::to_string(default_period_ns / ns_per_microsecond));
  if (cpu_timers_interrupt_calls()) plan.set(Setting::interrupting_ticks, "1");
}

void add_wall_clock(const Event& event, const Options& /*options*/, Plan& plan) {
  add_clock("wall", event, plan);
}

}  // namespace sonde::launcher
