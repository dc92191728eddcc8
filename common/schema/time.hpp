// The parts of a thread's wall time. Each instant of its life is in exactly one of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include "common/schema/metrics.hpp"

namespace sonde::schema {

enum class TimePart : std::uint8_t {
  cpu,
  ready,  // able to run, with no core
  // Blocked, by what the call was for:
  file,
  socket,
  pipe,
  lock,  // also a condition variable, a semaphore or another thread's end
  sleep,
  child,
  other,  // a device, a signal, or a wait that nobody saw
};

inline constexpr std::size_t time_part_count = static_cast<std::size_t>(TimePart::other) + 1;

constexpr bool is_blocked(TimePart part) { return part >= TimePart::file; }

constexpr std::string_view metric_name(TimePart part) {
  constexpr std::string_view names[time_part_count] = {
      "CPUTIME (sec)",        "READY (sec)",         "BLOCKED:FILE (sec)",
      "BLOCKED:SOCKET (sec)", "BLOCKED:PIPE (sec)",  "BLOCKED:LOCK (sec)",
      "BLOCKED:SLEEP (sec)",  "BLOCKED:CHILD (sec)", "BLOCKED:OTHER (sec)"};
  return names[static_cast<std::size_t>(part)];
}

constexpr Metric metric_of(TimePart part) {
  return {metric_name(part), Unit::seconds, part == TimePart::cpu ? Role::cpu_clock : Role::off_cpu};
}

// A measurement holds only the parts, and its reader adds these sums.
inline constexpr std::string_view wall_time_metric = "REALTIME (sec)";
inline constexpr std::string_view blocked_time_metric = "BLOCKED (sec)";

// Whether a metric is a part of wall time or a sum of parts, in a run that has them.
constexpr bool is_time_metric(std::string_view name) {
  for (std::size_t part = 0; part < time_part_count; ++part) {
    if (name == metric_name(static_cast<TimePart>(part))) return true;
  }
  return name == wall_time_metric || name == blocked_time_metric;
}

}  // namespace sonde::schema
