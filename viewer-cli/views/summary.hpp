#pragma once

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

void report_summary(const Analysis& analysis, const ViewOptions& options, Report& report);
// Leaves out all that has to be read rank by rank, so it is quick on any database.
void report_first_summary(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
