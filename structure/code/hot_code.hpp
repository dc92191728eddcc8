// The instructions of the few functions that hold much of a run's cost.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "structure/flow/code_map.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// By function, its addresses among `sampled`.
using HotFunctions = std::map<ScopeId, std::vector<SampledAddress>>;

HotFunctions find_hot_functions(const ModuleStructure& module, std::span<const SampledAddress> sampled);

// A hot loop is kept whole. Of the rest, only the sampled instructions and those that they blame are.
std::vector<MachineFunction> disassemble(const CodeMap& code, const ModuleStructure& module,
                                         const HotFunctions& functions);

}  // namespace sonde::structure
