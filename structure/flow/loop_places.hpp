#pragma once

#include <vector>

#include "structure/flow/flow_graph.hpp"
#include "structure/function_source.hpp"

namespace sonde::structure {

struct LoopPlace {
  std::uint32_t level = 0;  // whose source holds the loop; never above that of an outer loop
  SourceLine source;
  bool is_part_of_parent = false;  // the compiler made two cycles of one source loop
};

// One for each loop of the forest.
std::vector<LoopPlace> place_loops(const FlowGraph& graph, const LoopForest& forest,
                                   const FunctionSource& source);

}  // namespace sonde::structure
