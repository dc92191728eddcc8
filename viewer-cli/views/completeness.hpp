#pragma once

// A run that dies is over sooner, and must not pass for a fast one.

#include <string>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// "rank 1 ended early", or empty if the run is whole. Some programs always exit with a status above 0, so a
// status that the other run has too is no failure.
std::string why_incomplete(const Analysis& run, const Analysis& other);

}  // namespace sonde::viewer
