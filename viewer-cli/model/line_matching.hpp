#pragma once

// Which lines of a function are the same after an edit. They keep their order. Lines with the same text are
// paired first, and then those that call the same function, or that have not moved.

#include "viewer-cli/model/matching.hpp"

namespace sonde::viewer {

// Gives the lines of the user's code their merged sites.
void match_lines(const RunPair& runs, Matching& matching);

}  // namespace sonde::viewer
