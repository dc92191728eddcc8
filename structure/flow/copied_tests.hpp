// A compiler may copy the test at the end of a loop into each arm of its body:
//
//     do { if (p[i]) f(); else g(); } while (++i < n);
//
//     top:   if (!p[i]) goto other
//     again: f(); if (++i >= n) goto out; if (p[i]) goto again
//     other: g(); if (++i < n) goto top
//
// The arm `again` is then a cycle inside the loop, though the source has one loop only. Telling that needs no
// lines, so it serves stripped code too.
#pragma once

#include <set>
#include <span>

#include "structure/flow/flow_graph.hpp"

namespace sonde::structure {

inline constexpr std::uint32_t test_length = 2;  // in instructions: a comparison and a branch

class CopiedTests {
 public:
  CopiedTests(const FlowGraph& graph, const LoopForest& forest, const Successors& predecessors)
      : graph_(graph), forest_(forest), predecessors_(predecessors) {}

  // Whether `inner` goes round only through copies of a test of `outer`, which the blocks `exits` leave.
  bool make_cycle(std::uint32_t inner, std::uint32_t outer, std::span<const std::uint32_t> exits) const;

 private:
  bool end_in_same_comparison(std::uint32_t block, std::uint32_t other_block) const;
  bool are_arms_of_one_branch(std::uint32_t block, std::uint32_t other) const;
  bool are_copies(std::uint32_t block, std::uint32_t other_block) const;
  bool cut_every_cycle(std::set<std::uint32_t> seen, std::uint32_t loop) const;
  bool repeats_header_of(std::uint32_t inner, std::uint32_t outer) const;

  const FlowGraph& graph_;
  const LoopForest& forest_;
  const Successors& predecessors_;
};

}  // namespace sonde::structure
