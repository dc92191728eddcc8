#pragma once

// Which contexts of two builds of a program are the same. Addresses and line numbers change with every edit,
// so frames are matched by name, loops by their order and nesting in their function, and lines not at all.

#include <array>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Matching {
  CallTree tree;  // of frames and loops; a node's context is its own position
  // For each run, the node that each of its own has become; the root for a line.
  std::array<std::vector<Node>, 2> nodes;
};

// Where both runs have a site, the tree shows the second's.
Matching match_trees(const Analysis& before, const Analysis& after);

}  // namespace sonde::viewer
