#pragma once

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// Every process of the chosen ranks: how long it ran, what it used and how it ended.
Table processes_table(const Analysis& analysis, const ViewOptions& options);
void report_processes(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
