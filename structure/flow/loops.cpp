// A backward jump is not a loop: compilers move rare paths out of line and jump back from them. A loop is a
// set of blocks that can all reach each other. One of the blocks at which it is entered is its header, and
// the loops inside it are the cycles that remain without the header.
//
// That is Havlak's forest, built from the outside in, with two changes for what optimisers do to plain nests:
// - Copying the start of an iteration gives a loop several entries. Taking one as the header would leave
//   a false inner loop through the others, so all are taken out, except those that head an inner loop.
// - An inner loop can end up sharing the outer one's header. It shows as a cycle that passes none of the
//   outer loop's exits.
#include "structure/flow/loops.hpp"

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
        predecessors_(reversed(successors)),
        order_(successors.size(), finished),
        lowest_(successors.size()) {
    forest_.innermost.assign(successors.size(), no_loop);
  }

  LoopForest find() {
    Blocks all(successors_.size());
    for (std::uint32_t block = 0; block < all.size(); ++block) all[block] = block;
    for (Blocks& cycle : cycles(all, {})) add_loop(std::move(cycle), no_loop, 1);
    return std::move(forest_);
  }

 private:
  static constexpr std::uint32_t unvisited = 0;
  static constexpr std::uint32_t finished = UINT32_MAX;

  void add_loop(Blocks blocks, std::uint32_t parent, unsigned depth) {
    const std::uint32_t loop = forest_.loops.size();
    for (const std::uint32_t block : blocks) forest_.innermost[block] = loop;
    const auto is_outside = [&](std::uint32_t block) { return forest_.innermost[block] != loop; };
    Blocks entries;
    Blocks exits;
    for (const std::uint32_t block : blocks) {
      if (block == entry_ || std::ranges::any_of(predecessors_[block], is_outside)) entries.push_back(block);
      if (std::ranges::any_of(successors_[block], is_outside)) exits.push_back(block);
    }
    const Blocks headers = choose_headers(blocks, entries, exits);
    std::vector<Blocks> inner = cycles(blocks, headers);
    if (entries.size() == 1 && !exits.empty()) separate_shared_header(blocks, headers.front(), exits, inner);
    forest_.loops.push_back({parent, headers.front(), std::move(blocks)});
    if (depth == deepest_nest) return;
    for (Blocks& cycle : inner) add_loop(std::move(cycle), loop, depth + 1);
  }

  Blocks choose_headers(const Blocks& blocks, const Blocks& entries, const Blocks& exits) {
    if (entries.empty()) return {blocks.front()};
    if (entries.size() == 1 || entries.size() > most_entries_tried) return entries;
    Blocks headers;
    for (const std::uint32_t entry : entries) {
      Blocks others = entries;
      std::erase(others, entry);
      const Blocks cycle = cycle_through(entry, blocks, others);
      if (cycle.empty() || count_within(exits, cycle) > 0) headers.push_back(entry);
    }
    return headers.empty() ? entries : headers;
  }

  void separate_shared_header(const Blocks& blocks, std::uint32_t header, const Blocks& exits,
                              std::vector<Blocks>& inner) {
    Blocks shared = cycle_through(header, blocks, exits);
    const auto is_torn = [&](const Blocks& cycle) { return count_within(cycle, shared) % cycle.size() != 0; };
    if (shared.empty() || std::ranges::any_of(inner, is_torn)) return;
    std::erase_if(inner, [&](const Blocks& cycle) { return count_within(cycle, shared) > 0; });
    inner.push_back(std::move(shared));
  }

  static std::size_t count_within(const Blocks& blocks, const Blocks& sorted) {
    return std::ranges::count_if(
        blocks, [&](std::uint32_t block) { return std::ranges::binary_search(sorted, block); });
  }

  Blocks cycle_through(std::uint32_t block, const Blocks& blocks, const Blocks& left_out) {
    for (Blocks& cycle : cycles(blocks, left_out))
      if (std::ranges::binary_search(cycle, block)) return std::move(cycle);
    return {};
  }

  // The strongly connected components that hold a cycle, by Tarjan's method. All other blocks count as
  // finished.
  std::vector<Blocks> cycles(const Blocks& blocks, const Blocks& left_out) {
    for (const std::uint32_t block : blocks) order_[block] = unvisited;
    for (const std::uint32_t block : left_out) order_[block] = finished;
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

Successors reversed(const Successors& successors) {
  Successors predecessors(successors.size());
  for (std::uint32_t block = 0; block < successors.size(); ++block)
    for (const std::uint32_t next : successors[block]) predecessors[next].push_back(block);
  return predecessors;
}

LoopForest find_loops(const Successors& successors, std::uint32_t entry) {
  return LoopFinder(successors, entry).find();
}

}  // namespace sonde::structure
