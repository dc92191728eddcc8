#pragma once

#include "viewer-cli/commands/options.hpp"
#include "viewer-cli/report/report.hpp"

namespace sonde::viewer {

// Opens the paths of `sonde scaling`, and reports on them as the options say.
void write_scaling(const Options& options, Report& report);

}  // namespace sonde::viewer
