#pragma once

#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

bool has_io(const Experiment& experiment);
WriteView report_io;
Find find_io_problems;

}  // namespace sonde::viewer
