#pragma once

#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// The summary of a comparison.
void report_changes(const Analysis& analysis, const ViewOptions& options, Report& report);

// What makes the two runs hard to compare, in sentences.
std::vector<std::string> comparison_warnings(const Comparison& comparison);

}  // namespace sonde::viewer
