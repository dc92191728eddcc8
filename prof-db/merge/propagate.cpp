#include "prof-db/merge/propagate.hpp"

#include <algorithm>

#include "common/id.hpp"

namespace sonde::prof {
namespace {

using database::Scope;

// A stable radix sort, which skips the bytes in which all keys agree.
template <class Item, class Key>
void sort_by(std::vector<Item>& items, std::vector<Item>& spare, Key key_of) {
  std::uint64_t differing = 0;
  for (const Item& item : items) differing |= key_of(item) ^ key_of(items.front());
  spare.resize(items.size());
  for (unsigned shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 0xff) == 0) continue;
    std::array<std::uint32_t, 257> places{};
    for (const Item& item : items) ++places[(key_of(item) >> shift & 0xff) + 1];
    for (std::size_t digit = 1; digit < places.size(); ++digit) places[digit] += places[digit - 1];
    for (const Item& item : items) spare[places[key_of(item) >> shift & 0xff]++] = item;
    items.swap(spare);
  }
}

double& in_scope(Costs& costs, Scope scope) { return costs.by_scope[index_of(scope)]; }

}  // namespace

std::span<const Costs> Propagator::costs_of(std::size_t profile) {
  read_charges(profile);
  costs_.clear();
  parents_.clear();
  for (auto first = charges_.begin(); first != charges_.end();) {
    const auto last = std::partition_point(
        first, charges_.end(), [&](const Charge& charge) { return charge.key >> 32 == first->key >> 32; });
    propagate({first, last});
    first = last;
  }
  if (!costs_.empty() && costs_.front().metric != costs_.back().metric) interleave_metrics();
  return costs_;
}

// The sort is stable, so charges to one context add up in the order of their file, whoever does the work.
void Propagator::read_charges(std::size_t profile) {
  collection_.spool->read_values(collection_.profiles[profile], values_);
  charges_.clear();
  for (const Value& value : values_) {
    const std::uint64_t metric = collection_.metric_numbers[value.metric];
    charges_.push_back({metric << 32 | tree_.placements[value.frame].at(value.end), value.amount});
  }
  sort_by(charges_, spare_charges_, [](const Charge& charge) { return charge.key; });
}

void Propagator::propagate(std::span<const Charge> charges) {
  const std::vector<TreeNode>& nodes = tree_.nodes;
  const auto metric = static_cast<std::uint32_t>(charges.front().key >> 32);
  const auto root = static_cast<std::uint32_t>(costs_.size());
  costs_.push_back({0, metric});
  parents_.push_back(root);

  // The charges are in preorder. So climbing from each to an ancestor of the next, and descending from there,
  // lists every context above a charge once, and in preorder too.
  std::uint32_t current = root;
  for (const Charge& charge : charges) {
    const auto target = static_cast<std::uint32_t>(charge.key);
    while (nodes[costs_[current].context].end <= target) current = parents_[current];
    const std::uint32_t ancestor = costs_[current].context;
    for (std::uint32_t context = target; context != ancestor; context = nodes[context].parent)
      path_.push_back(context);
    for (; !path_.empty(); path_.pop_back()) {
      parents_.push_back(std::exchange(current, costs_.size()));
      // Filled in place: copying a temporary that was just written in small parts stalls the processor.
      Costs& added = costs_.emplace_back();
      added.context = path_.back();
      added.metric = metric;
    }
    for (double& cost : costs_[current].by_scope) cost += charge.amount;
  }

  for (std::size_t index = costs_.size() - 1; index > root; --index) {
    Costs& own = costs_[index];
    Costs& parent = costs_[parents_[index]];
    const TreeNode& node = nodes[own.context];
    in_scope(parent, Scope::execution) += in_scope(own, Scope::execution);
    if (node.is_lexical) in_scope(parent, Scope::function) += in_scope(own, Scope::function);
    // Until here `lex_aware` holds the cost outside inner loops. That is its final value only for a loop.
    if (node.is_loop) continue;
    if (node.is_lexical) in_scope(parent, Scope::lex_aware) += in_scope(own, Scope::lex_aware);
    in_scope(own, Scope::lex_aware) = in_scope(own, Scope::function);
  }
}

void Propagator::interleave_metrics() {
  sort_by(costs_, spare_costs_, [](const Costs& costs) { return std::uint64_t{costs.context}; });
}

}  // namespace sonde::prof
