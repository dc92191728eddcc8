#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/interner.hpp"
#include "prof-db/input/input.hpp"
#include "structure/structure.hpp"

namespace sonde::prof {

// The contexts that an address stands for, from its function through inlined calls and loops to its line.
// The first is called by the frame above. They are numbers in a table of labels.
using Chain = std::vector<std::uint32_t>;

// One chain for each of the addresses, which lie in the module `module`. An address that the structure does
// not cover becomes a bare instruction.
std::vector<Chain> chains_of(const std::string& module, const structure::ModuleStructure& structure,
                             std::span<const std::uint64_t> addresses, Interner<Label>& labels);

}  // namespace sonde::prof
