#include "viewer-cli/model/merged_tree.hpp"

#include <algorithm>

namespace sonde::viewer {
namespace {

// A node of any run, on its way into the merged tree.
struct Original {
  SiteId site;
  std::uint32_t run;
  Node node;

  auto operator<=>(const Original&) const = default;
};

}  // namespace

MergedTree merge_trees(Runs runs, const Matching& matching) {
  MergedTree merged{.tree = {.sites = matching.sites}};
  struct Level {
    Node parent;
    std::size_t next;  // in `waiting`, where the level runs to the start of the next
    std::size_t end;
  };
  std::vector<Original> waiting;
  const auto add_children = [&](std::uint32_t run, Node parent) {
    const CallTree& tree = runs[run]->tree();
    const MatchedSites& sites = matching.runs[run];
    for (Node node = parent + 1; node < tree[parent].end;) {
      const bool passes = sites.passes_over(tree, node);
      if (!passes) waiting.push_back({sites.merged[index_of(tree[node].site)], run, node});
      node = passes ? node + 1 : tree[node].end;
    }
  };
  for (std::uint32_t run = 0; run < runs.size(); ++run) {
    merged.nodes.emplace_back(runs[run]->tree().size());
    add_children(run, root_node);
  }
  std::ranges::sort(waiting);
  for (std::vector<Level> levels{{root_node, 0, waiting.size()}}; !levels.empty();) {
    Level& level = levels.back();
    waiting.resize(level.end);
    if (level.next == level.end) {
      levels.pop_back();
      continue;
    }
    const SiteId site = waiting[level.next].site;
    const Node node = merged.tree.add({.parent = level.parent,
                                       .site = site,
                                       .context = id_at<database::ContextId>(merged.tree.size()),
                                       .kind = merged.tree.site(site).kind});
    for (; level.next < level.end && waiting[level.next].site == site; ++level.next) {
      const Original original = waiting[level.next];
      merged.nodes[original.run][original.node] = node;
      merged.tree.nodes[node].inlined = runs[original.run]->tree()[original.node].inlined;
      add_children(original.run, original.node);
    }
    std::sort(waiting.begin() + static_cast<std::ptrdiff_t>(level.end), waiting.end());
    levels.push_back({node, level.end, waiting.size()});
  }
  merged.tree.finish();
  return merged;
}

}  // namespace sonde::viewer
