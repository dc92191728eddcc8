#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "structure/flow/code_map.hpp"
#include "structure/flow/loops.hpp"

namespace sonde::structure {

// Instructions [first, end) of the function.
struct Block {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

struct FlowGraph {
  std::vector<Instruction> instructions;  // sorted
  std::vector<Block> blocks;  // sorted; the last is empty, and joins unresolved jumps to their targets
  Successors successors;      // of each block
  std::uint32_t entry = 0;
  const ElfFile* binary = nullptr;

  bool are_alike(std::uint32_t instruction, std::uint32_t other) const;  // byte for byte
};

// `dead_ends` are the sorted return addresses of calls that the debug information says never return.
FlowGraph build_flow_graph(const CodeMap& code, const Function& function,
                           std::span<const std::uint64_t> dead_ends);

}  // namespace sonde::structure
