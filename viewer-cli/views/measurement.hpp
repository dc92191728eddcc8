#pragma once

// The two ends of the summary.

#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/trust.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// What was run and measured, and the warnings.
void report_run(const Analysis& analysis, const Trust& trust, Report& report);
// How well it was measured, and the notes.
void report_measurement(const Analysis& analysis, const Trust& trust, const ViewOptions& options,
                        Report& report);

}  // namespace sonde::viewer
