#include "prof-db/output/legacy_tree.hpp"

#include <algorithm>

namespace sonde::prof {
namespace {

using database::Context;
using database::ContextKind;
using database::Relation;

// Lists the children of a node. In the database a line is one context; here it is up to three kinds of
// element.
class Expander {
 public:
  Expander(const database::Database& database, const std::vector<bool>& has_own_cost)
      : contexts_(database.contexts()), has_own_cost_(has_own_cost) {}

  std::vector<LegacyNode> children_of(const LegacyNode& node) {
    found_.clear();
    switch (node.element) {
      case Element::statement: break;
      case Element::root:
      case Element::call:
        for_each_child(node.context, [&](std::uint32_t child) {
          if (contexts_[child].relation == Relation::call) add(Element::frame, child);
        });
        break;
      case Element::inlined_site: add(Element::inlined, node.context); break;
      case Element::guard: add_parts_of(node.context); break;
      default: add_body_of(node.context); break;
    }
    // hatchet gives a statement the file of the scope that was opened last, so statements come first.
    std::stable_partition(found_.begin(), found_.end(),
                          [](const LegacyNode& child) { return child.element == Element::statement; });
    return found_;
  }

 private:
  template <class Visit>
  void for_each_child(std::uint32_t context, Visit visit) const {
    for (auto child = context + 1; child < index_of(contexts_[context].end);
         child = index_of(contexts_[child].end))
      visit(child);
  }

  void add(Element element, std::uint32_t context) { found_.push_back({element, 0, context}); }

  void add_parts_of(std::uint32_t context) {
    if (has_own_cost_[context]) add(Element::statement, context);
    bool calls = false;
    for_each_child(context, [&](std::uint32_t child) {
      calls = calls || contexts_[child].relation == Relation::call;
      if (contexts_[child].relation == Relation::inlined_call) add(Element::inlined_site, child);
    });
    if (calls) add(Element::call, context);
  }

  // Only a statement or a call needs a guard: an inlined call's site names its own file.
  bool needs_guard(std::uint32_t line, std::uint32_t scope) const {
    if (contexts_[line].file == contexts_[scope].file) return false;
    bool calls = false;
    for_each_child(
        line, [&](std::uint32_t child) { calls = calls || contexts_[child].relation == Relation::call; });
    return calls || has_own_cost_[line];
  }

  // The builder puts no loop or line inside a line.
  void add_body_of(std::uint32_t scope) {
    add_parts_of(scope);
    for_each_child(scope, [&](std::uint32_t child) {
      const Context& context = contexts_[child];
      if (context.relation != Relation::lexical) return;
      if (context.kind == ContextKind::loop) {
        add(Element::loop, child);
      } else if (needs_guard(child, scope)) {
        add(Element::guard, child);
      } else {
        add_parts_of(child);
      }
    });
  }

  std::span<const Context> contexts_;
  const std::vector<bool>& has_own_cost_;
  std::vector<LegacyNode> found_;
};

}  // namespace

LegacyTree::LegacyTree(const database::Database& database, const std::vector<bool>& has_own_cost)
    : statements(database.contexts().size()) {
  Expander expander(database, has_own_cost);
  for (std::vector<LegacyNode> pending(1); !pending.empty();) {
    const auto position = static_cast<std::uint32_t>(nodes.size());
    const LegacyNode node = nodes.emplace_back(pending.back());
    pending.pop_back();
    if (node.element == Element::statement) statements[node.context] = position;
    std::vector<LegacyNode> children = expander.children_of(node);
    for (LegacyNode& child : children) child.parent = position;
    pending.insert(pending.end(), children.rbegin(), children.rend());
  }
}

}  // namespace sonde::prof
