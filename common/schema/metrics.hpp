// What a metric is. Its values add up, over call paths and over threads.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/schema/names.hpp"

namespace sonde::schema {

// Measurements hold the numbers of these two and databases their names, so new ones go at the end.
SONDE_NAMED_ENUM(Unit, unit_names, seconds, bytes, count, ratio)
SONDE_NAMED_ENUM(Role, role_names,
                 unstated,    // by format 1, by another tool, or of a counter that only its name describes
                 amount,      // of anything but a thread's own time
                 cpu_clock,   // a thread's time on a CPU
                 wall_clock,  // all of its time
                 off_cpu,     // a part of the difference
                 cycles)

// Whether it tells how long the CPU threads took.
constexpr bool is_clock(Role role) {
  return role == Role::cpu_clock || role == Role::wall_clock || role == Role::cycles;
}

struct Metric {
  std::string_view name;
  Unit unit = Unit::count;
  Role role = Role::amount;
  std::uint64_t per_unit = unit == Unit::seconds ? 1'000'000'000 : 1;  // of the integers that are charged
};

}  // namespace sonde::schema
