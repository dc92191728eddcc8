#pragma once

#include <linux/perf_event.h>

#include "common/files.hpp"
#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {

void add_cpu_clock(const Event& event, const Options& options, Plan& plan);
void add_wall_clock(const Event& event, const Options& options, Plan& plan);

// Opens a perf event on this thread, to see whether it works. If not, errno says why.
Descriptor open_perf_event(perf_event_attr attributes);

// The cause and the remedy for such an error number.
std::string explain_perf_error(int error, bool needs_kernel);

}  // namespace sonde::launcher
