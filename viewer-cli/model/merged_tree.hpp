#pragma once

// The call paths of several runs in one tree.

#include <vector>

#include "viewer-cli/model/matching.hpp"

namespace sonde::viewer {

struct MergedTree {
  CallTree tree;  // a node's context is its own position
  // For each run, the node that each of its own has become; the root for one that is passed over.
  std::vector<std::vector<Node>> nodes;
};

MergedTree merge_trees(Runs runs, const Matching& matching);

}  // namespace sonde::viewer
