// CPUTIME and REALTIME.
#pragma once

#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {

void add_cpu_clock(const Event& event, const Options& options, Plan& plan);
void add_wall_clock(const Event& event, const Options& options, Plan& plan);

}  // namespace sonde::launcher
