#pragma once

// Where the wall time went: on a CPU, ready with no core, or blocked. All of it is empty for a run that has
// no parts of wall time.

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

void report_wall_time(const Analysis& analysis, const ViewOptions& options, Report& report);
// How many threads and processes are set aside, and how to see them.
void tell_what_is_set_aside(const Analysis& analysis, Report& report);

}  // namespace sonde::viewer
