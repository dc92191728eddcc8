#pragma once

// How far a sampled cost is from the truth depends on how the code is visited. Code that is entered once is
// sampled like a length with a ruler: only its two ends are uncertain. Code that is entered over and over
// gets a random share of the samples of the stretch that it lies in. The call tree tells them apart, since a
// context with no loop above it is entered once.

#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// For each node, itself if a thread enters it only once, and otherwise its innermost ancestor of which that
// holds.
std::vector<Node> stretches_of(const Analysis& analysis);

}  // namespace sonde::viewer
