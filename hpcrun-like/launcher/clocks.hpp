// CPUTIME and REALTIME.
#pragma once

#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {

void add_cpu_clock(const Event& event, const Options& options, Plan& plan);
void add_wall_clock(const Event& event, const Options& options, Plan& plan);

// For a process in which no counter turns out to sample.
void add_spare_clock(Plan& plan);

}  // namespace sonde::launcher
