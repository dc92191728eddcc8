#pragma once

// The top-down, bottom-up and flat views as reports.

#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/outline.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// The table `rows`, of the rows that the options choose.
Table outline_rows(const Analysis& analysis, Shape shape, const ViewOptions& options);
void report_outline(const Analysis& analysis, Shape shape, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
