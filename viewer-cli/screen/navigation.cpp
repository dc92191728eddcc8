#include "viewer-cli/screen/navigation.hpp"

#include <algorithm>

namespace sonde::viewer {
namespace {

bool holds(const CallTree& tree, const Row& row, Node node) {
  const auto after = std::ranges::upper_bound(row.nodes, node);
  if (after == row.nodes.begin()) return false;
  return after[-1] == node || (row.kind != Kind::line && node < tree[after[-1]].end);
}

// Numbers of sites differ between experiments, so rows are compared by what they say.
bool is_same_place(const Site& one, const Site& other) {
  return one.name == other.name && one.file == other.file && one.module == other.module &&
         (!one.name.empty() || (one.line == other.line && one.offset == other.offset));
}

Row* counterpart_among(const Outline& from, const Row& row, Outline& to, Row& parent) {
  const CallTree &old_tree = from.analysis().tree(), &new_tree = to.analysis().tree();
  const std::vector<Row*>& children = to.children(parent);
  const auto found = std::ranges::find_if(children, [&](const Row* child) {
    if (child->kind != row.kind) return false;
    if (is_group(row.kind)) return to.full_name(*child) == from.full_name(row);
    return is_same_place(new_tree.site(child->site), old_tree.site(row.site)) &&
           (from.shape() != to.shape() || is_same_place(new_tree.site(child->call), old_tree.site(row.call)));
  });
  return found == children.end() ? nullptr : *found;
}

// Steps through the rows that may lead to a match. The root lies between the last and the first.
class Walker {
 public:
  Walker(Outline& outline, const Search& search, Row& start)
      : outline_(outline), search_(search), row_(&start) {
    for (Row* row = &start; row->parent != nullptr; row = row->parent)
      positions_.push_back(std::ranges::find(row->parent->children, row) - row->parent->children.begin());
    std::ranges::reverse(positions_);
  }

  Row* forward() {
    if (can_descend()) return descend(0);
    while (row_->parent != nullptr) {
      const std::size_t next = ascend() + 1;
      if (next < row_->children.size()) return descend(next);
    }
    return row_;
  }

  Row* backward() {
    if (row_->parent != nullptr) {
      const std::size_t position = ascend();
      if (position == 0) return row_;
      descend(position - 1);
    }
    while (can_descend()) descend(row_->children.size() - 1);
    return row_;
  }

 private:
  bool can_descend() {
    return (row_->open || search_.may_find_below(outline_, *row_)) && !outline_.children(*row_).empty();
  }

  Row* descend(std::size_t position) {
    positions_.push_back(position);
    return row_ = row_->children[position];
  }

  std::size_t ascend() {
    const std::size_t position = positions_.back();
    positions_.pop_back();
    row_ = row_->parent;
    return position;
  }

  Outline& outline_;
  const Search& search_;
  Row* row_;
  std::vector<std::size_t> positions_;  // of each row on the way down, among its siblings
};

}  // namespace

Row& row_for(Outline& outline, Node node) {
  const CallTree& tree = outline.analysis().tree();
  const bool by_frame =
      !is_top_down(outline.shape()) && outline.shape() != Shape::loops && outline.shape() != Shape::lines;
  const Node wanted = by_frame ? tree[node].frame : node;
  const auto leads_there = [&](const Row* child) {
    return is_top_down(outline.shape()) ? holds(tree, *child, wanted)
                                        : std::ranges::binary_search(child->nodes, wanted);
  };
  Row* row = &outline.root();
  while (!is_top_down(outline.shape()) ? row->kind == Kind::root || is_group(row->kind)
                                       : !std::ranges::binary_search(row->nodes, wanted)) {
    const auto child = std::ranges::find_if(outline.children(*row), leads_there);
    if (child == row->children.end()) break;
    row = *child;
  }
  return *row;
}

Row& counterpart(const Outline& from, const Row& row, Outline& to) {
  std::vector<const Row*> path;
  for (const Row* step = &row; step->parent != nullptr; step = step->parent) path.push_back(step);
  std::ranges::reverse(path);
  Row* found = &to.root();
  // A step that has no counterpart may have been hidden, so the rest of the path is still tried.
  for (const Row* step : path) {
    if (Row* next = counterpart_among(from, *step, to, *found)) found = next;
  }
  return *found;
}

void copy_open_rows(const Outline& from, Outline& to) {
  std::vector<std::pair<const Row*, Row*>> waiting{{&from.root(), &to.root()}};
  while (!waiting.empty()) {
    const auto [original, copy] = waiting.back();
    waiting.pop_back();
    copy->open = true;
    for (const Row* child : original->children) {
      if (!child->open) continue;
      Row* found = counterpart_among(from, *child, to, *copy);
      waiting.emplace_back(child, found != nullptr ? found : copy);
    }
  }
}

Row* next_found(Outline& outline, const Search& search, Row& start, Direction direction) {
  Walker walker(outline, search, start);
  for (int rounds = 0; rounds < 2;) {
    Row* row = direction == Direction::forward ? walker.forward() : walker.backward();
    if (row->parent == nullptr) {
      ++rounds;
    } else if (search.finds(*row)) {
      return row;
    }
  }
  return nullptr;
}

bool lies_below(const Row& row, const Row& ancestor) {
  const Row* above = row.parent;
  while (above != nullptr && above != &ancestor) above = above->parent;
  return above != nullptr;
}

}  // namespace sonde::viewer
