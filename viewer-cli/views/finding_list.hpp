#pragma once

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// The top of the summary: the verdict, and the first findings.
void report_verdict(const Analysis& analysis, const ViewOptions& options, Report& report);

void report_findings(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
