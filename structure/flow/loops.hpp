#pragma once

#include <cstdint>
#include <vector>

namespace sonde::structure {

using Successors = std::vector<std::vector<std::uint32_t>>;

Successors reversed(const Successors& successors);

constexpr std::uint32_t no_loop = UINT32_MAX;

struct Loop {
  std::uint32_t parent = no_loop;
  std::uint32_t header = 0;           // may be the parent's too
  std::vector<std::uint32_t> blocks;  // sorted; those of inner loops too
};

struct LoopForest {
  std::vector<Loop> loops;               // a parent precedes its children
  std::vector<std::uint32_t> innermost;  // for each block, its loop or no_loop

  bool holds(std::uint32_t loop, std::uint32_t block) const {
    std::uint32_t inner = innermost[block];
    while (inner != no_loop && inner > loop) inner = loops[inner].parent;
    return inner == loop;
  }
};

LoopForest find_loops(const Successors& successors, std::uint32_t entry);

}  // namespace sonde::structure
