// A child process that took no sample leaves no file, and neither does one that Sonde could not enter. The
// kernel still adds its CPU time to its ancestors', so what the measured descendants lack of that sum is
// theirs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "prof-db/input/input.hpp"

namespace sonde::prof {

// For each survey, the CPU time of unmeasured children to charge to that process.
std::vector<std::uint64_t> find_unmeasured_children(std::span<const Survey* const> surveys);

// Puts it under a placeholder of the main thread, if the process measured the parts of wall time.
void charge_unmeasured_children(Measurement& measurement, std::uint64_t cpu_ns);

}  // namespace sonde::prof
