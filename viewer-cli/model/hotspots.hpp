#pragma once

// The few functions and loops that most of the cost goes to, for the summary and its findings.

#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Hotspot {
  SiteId site = SiteId::root;
  Node example = root_node;  // where it costs most
  double cost = 0;
  Extent extent;
};

// Each sample goes to its innermost function that is not inlined. Inside MPI it goes to the MPI call.
std::vector<Hotspot> hot_functions(const Analysis& analysis, std::size_t most);

// Each sample of computation goes to the innermost loop on its stack, in whichever function that is.
std::vector<Hotspot> hot_loops(const Analysis& analysis, std::size_t most);

// The same, but a function that the user could change keeps what it computes outside any loop of its own.
std::vector<Hotspot> hot_code(const Analysis& analysis, std::size_t most);

// The function that holds a node, passing over inlined code of the system's headers.
Node function_around(const CallTree& tree, Node node);

}  // namespace sonde::viewer
