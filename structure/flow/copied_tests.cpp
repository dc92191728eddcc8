#include "structure/flow/copied_tests.hpp"

#include <algorithm>

namespace sonde::structure {

bool CopiedTests::end_in_same_comparison(std::uint32_t block, std::uint32_t other_block) const {
  const Block &one = graph_.blocks[block], &other = graph_.blocks[other_block];
  return one.end - one.first >= test_length && other.end - other.first >= test_length &&
         graph_.are_alike(one.end - test_length, other.end - test_length);
}

bool CopiedTests::are_arms_of_one_branch(std::uint32_t block, std::uint32_t other) const {
  return predecessors_[block].size() == 1 && predecessors_[block] == predecessors_[other];
}

// Whether two blocks end in the same comparison and share a step before it, as in `++i < n`. The step may
// also lie in a block of which they are the two arms.
bool CopiedTests::are_copies(std::uint32_t block, std::uint32_t other_block) const {
  if (!end_in_same_comparison(block, other_block)) return false;
  if (are_arms_of_one_branch(block, other_block)) return true;
  constexpr std::uint32_t reach = 8;
  const Block &one = graph_.blocks[block], &other = graph_.blocks[other_block];
  for (std::uint32_t back = test_length + 1; back <= std::min(reach, one.end - one.first); ++back)
    for (std::uint32_t other_back = test_length + 1; other_back <= std::min(reach, other.end - other.first);
         ++other_back)
      if (graph_.are_alike(one.end - back, other.end - other_back)) return true;
  return false;
}

// Whether every way round the loop passes one of the blocks in `seen`.
bool CopiedTests::cut_every_cycle(std::set<std::uint32_t> seen, std::uint32_t loop) const {
  const std::uint32_t header = forest_.loops[loop].header;
  if (seen.contains(header)) return true;
  for (std::vector<std::uint32_t> pending{header}; !pending.empty();) {
    const std::uint32_t from = pending.back();
    pending.pop_back();
    for (const std::uint32_t next : graph_.successors[from]) {
      if (next == header) return false;
      if (forest_.holds(loop, next) && seen.insert(next).second) pending.push_back(next);
    }
  }
  return true;
}

// Whether the inner cycle goes round through a copy of the branch with which the outer loop begins.
bool CopiedTests::repeats_header_of(std::uint32_t inner, std::uint32_t outer) const {
  const std::uint32_t header = forest_.loops[outer].header;
  return std::ranges::any_of(forest_.loops[inner].blocks, [&](std::uint32_t block) {
    return graph_.successors[block] == graph_.successors[header] && end_in_same_comparison(block, header);
  });
}

bool CopiedTests::make_cycle(std::uint32_t inner, std::uint32_t outer,
                             std::span<const std::uint32_t> exits) const {
  constexpr std::size_t most_exits = 32;
  if (exits.size() > most_exits) return false;
  std::set<std::uint32_t> copies;
  for (const std::uint32_t copy : exits) {
    const auto is_original = [&](std::uint32_t block) {
      if (forest_.holds(inner, block)) return false;
      // Copies of a test may have been given different registers, and then it takes two other signs.
      return are_copies(copy, block) ||
             (are_arms_of_one_branch(copy, block) && repeats_header_of(inner, outer));
    };
    if (forest_.holds(inner, copy) && std::ranges::any_of(exits, is_original)) copies.insert(copy);
  }
  return !copies.empty() && cut_every_cycle(std::move(copies), inner);
}

}  // namespace sonde::structure
