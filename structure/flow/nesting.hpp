#pragma once

#include "structure/flow/flow_graph.hpp"
#include "structure/function_source.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// The structure of one function, with no mention of its module: its first scope is the function, whose name
// may be empty, and its first file is empty and stands for an unknown one.
using FunctionStructure = ModuleStructure;

// Weaves the loops of the machine code and the inlined calls of the source into one tree.
FunctionStructure nest(const Function& function, const FlowGraph& graph, FunctionSource source);

// The stretches of code that its statements cover, sorted.
std::vector<Range> parts_of(const FunctionStructure& function);

}  // namespace sonde::structure
