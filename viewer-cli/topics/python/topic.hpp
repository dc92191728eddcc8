#pragma once

#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

bool has_python(const Experiment& experiment);
WriteView report_python;
void summarise_python(const Analysis& analysis, Report& report);

}  // namespace sonde::viewer
