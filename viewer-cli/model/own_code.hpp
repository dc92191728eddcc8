#pragma once

// Which code is the user's. What was installed is somebody else's, unless it is the application that was run.
// For ./solver, /usr/lib/libOpenFOAM.so is a library. For /usr/bin/simpleFoam it is a part of the program,
// and so is `black` for `python -m black`.

#include <span>

#include "viewer-cli/model/call_tree.hpp"
#include "viewer-cli/model/pattern.hpp"

namespace sonde::viewer {

// It follows `assign_owners`. With patterns, the user's code is what they match, and the named regions.
void choose_own_code(CallTree& tree, std::span<const Pattern> patterns = {});

}  // namespace sonde::viewer
