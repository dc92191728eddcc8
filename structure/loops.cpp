// A backward jump is not a loop: compilers move rare paths out of line and jump back from them. A loop is a
// set of blocks that can all reach each other. One of the blocks at which it is entered is its header, and
// the loops inside it are the cycles that remain without the header.
//
// That is Havlak's forest, built from the outside in. Where a loop has several entries, Havlak takes the one
// that a depth-first search meets first. If that is the header of an inner loop, the inner loop vanishes, so
// here the entry that leaves most inner loops standing is taken.
#include "structure/loops.hpp"

#include <algorithm>
#include <utility>

namespace sonde::structure {
namespace {

using Blocks = std::vector<std::uint32_t>;

// No source nests deeper, and each level costs a pass over its blocks.
constexpr unsigned deepest_nest = 40;
constexpr std::size_t most_entries_tried = 6;

class LoopFinder {
 public:
  LoopFinder(const Successors& successors, std::uint32_t entry)
      : successors_(successors),
        entry_(entry),
        predecessors_(successors.size()),
        order_(successors.size(), finished),
        lowest_(successors.size()) {
    for (std::uint32_t block = 0; block < successors.size(); ++block)
      for (const std::uint32_t next : successors[block]) predecessors_[next].push_back(block);
    forest_.innermost.assign(successors.size(), no_loop);
  }

  LoopForest find() {
    Blocks all(successors_.size());
    for (std::uint32_t block = 0; block < all.size(); ++block) all[block] = block;
    for (Blocks& cycle : cycles(all, finished)) add_loop(std::move(cycle), no_loop, 1);
    return std::move(forest_);
  }

 private:
  static constexpr std::uint32_t unvisited = 0;
  static constexpr std::uint32_t finished = UINT32_MAX;

  void add_loop(Blocks blocks, std::uint32_t parent, unsigned depth) {
    const std::uint32_t loop = forest_.loops.size();
    for (const std::uint32_t block : blocks) forest_.innermost[block] = loop;
    Blocks entries;
    for (const std::uint32_t block : blocks) {
      const auto is_outside = [&](std::uint32_t other) { return forest_.innermost[other] != loop; };
      if (block == entry_ || std::ranges::any_of(predecessors_[block], is_outside)) entries.push_back(block);
    }
    if (entries.empty()) entries.push_back(blocks.front());
    const bool is_irreducible = entries.size() > 1;
    entries.resize(std::min(entries.size(), most_entries_tried));

    std::uint32_t header = entries.front();
    std::vector<Blocks> inner;
    for (const std::uint32_t entry : entries) {
      std::vector<Blocks> remaining = cycles(blocks, entry);
      if (remaining.size() <= inner.size()) continue;
      header = entry;
      inner = std::move(remaining);
    }
    forest_.loops.push_back({parent, header, is_irreducible, std::move(blocks)});
    if (depth == deepest_nest) return;
    for (Blocks& cycle : inner) add_loop(std::move(cycle), loop, depth + 1);
  }

  // The strongly connected components that hold a cycle, by Tarjan's method. All other blocks count as
  // finished.
  std::vector<Blocks> cycles(const Blocks& blocks, std::uint32_t left_out) {
    for (const std::uint32_t block : blocks)
      if (block != left_out) order_[block] = unvisited;
    std::vector<Blocks> found;
    Blocks open;
    std::vector<std::pair<std::uint32_t, std::size_t>> path;  // a block, and how many of its edges are done
    std::uint32_t clock = 0;
    const auto enter = [&](std::uint32_t block) {
      order_[block] = lowest_[block] = ++clock;
      open.push_back(block);
      path.emplace_back(block, 0);
    };
    for (const std::uint32_t root : blocks) {
      if (order_[root] == unvisited) enter(root);
      while (!path.empty()) {
        const auto [block, edge] = path.back();
        if (edge < successors_[block].size()) {
          ++path.back().second;
          const std::uint32_t next = successors_[block][edge];
          if (order_[next] == unvisited) enter(next);
          lowest_[block] = std::min(lowest_[block], order_[next]);
          continue;
        }
        path.pop_back();
        if (!path.empty()) lowest_[path.back().first] = std::min(lowest_[path.back().first], lowest_[block]);
        if (lowest_[block] == order_[block]) close_component(block, open, found);
      }
    }
    std::ranges::sort(found, {}, [](const Blocks& cycle) { return cycle.front(); });
    return found;
  }

  void close_component(std::uint32_t root, Blocks& open, std::vector<Blocks>& found) {
    auto first = open.end();
    do {
      order_[*--first] = finished;
    } while (*first != root);
    if (open.end() - first > 1 || std::ranges::count(successors_[root], root) > 0)
      std::ranges::sort(found.emplace_back(first, open.end()));
    open.erase(first, open.end());
  }

  const Successors& successors_;
  std::uint32_t entry_;
  Successors predecessors_;
  Blocks order_;
  Blocks lowest_;
  LoopForest forest_;
};

}  // namespace

LoopForest find_loops(const Successors& successors, std::uint32_t entry) {
  return LoopFinder(successors, entry).find();
}

}  // namespace sonde::structure
