#pragma once

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// What the time of the phases is: "elapsed", or what stands in for that.
std::string meaning_of_elapsed(const Experiment& experiment);

// The summary's first section: the tables `phases` and `meanwhile`.
void report_phases(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
