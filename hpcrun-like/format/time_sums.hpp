#pragma once

#include "hpcrun-like/format/measurement.hpp"

namespace sonde::measurement {

// If the process has parts of wall time, appends the metrics for all of them together and for the blocked
// ones, with their values and counts of samples. CPU time is defined too, even if there was none.
void add_time_sums(Process& process);

}  // namespace sonde::measurement
