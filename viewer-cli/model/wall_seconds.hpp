#pragma once

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// How long the longest of the chosen processes lived, with the programs that it ran one after another, and
// with the loader's work before Sonde started in each. 0 if no process is recorded.
double wall_seconds_of(const Analysis& analysis);

}  // namespace sonde::viewer
