#pragma once

// Telling a run's start-up from its steady state.
//
// The main threads' time is cut into stages: stretches whose call paths run at no other time. What takes
// turns, as the parts of a time step do, is one stage. The steady state is the last long stage, and start-up
// is all that comes before it.

#include <optional>

#include "viewer-cli/model/history.hpp"

namespace sonde::viewer {

// Nothing for a run that is too short to tell, or that is a row of stages of like length, as a suite of
// benchmarks is.
std::optional<Stretch> steady_state(const Analysis& analysis, const History& history);

}  // namespace sonde::viewer
