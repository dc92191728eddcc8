#pragma once

#include <vector>

#include "viewer-cli/views/outline.hpp"

namespace sonde::viewer {

// From `start` down, the costliest child for as long as that has a fair part of its parent's cost.
std::vector<Row*> hot_path(Outline& outline, Row& start);

}  // namespace sonde::viewer
