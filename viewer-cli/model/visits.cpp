#include "viewer-cli/model/visits.hpp"

#include <algorithm>

namespace sonde::viewer {
namespace {

// An interpreter's frames and unknown code have no recovered loops, so they may repeat what they call.
bool may_repeat_callees(const Site& site) {
  return site.kind == Kind::loop || site.kind == Kind::instruction ||
         (site.kind == Kind::function &&
          (site.module.empty() || site.name.empty() || site.name.starts_with('<')));
}

}  // namespace

std::vector<Node> stretches_of(const Analysis& analysis) {
  const CallTree& tree = analysis.tree();
  std::vector<Node> stretches(tree.size());
  // Hidden frames take their loops with them.
  if (analysis.settings().prunes() || std::ranges::count(tree.sites, Kind::loop, &Site::kind) == 0)
    return stretches;
  for (Node node = 1; node < tree.size(); ++node) {
    const Node parent = tree[node].parent;
    // The inner frame of a folded recursion stands for many calls.
    const bool once = stretches[parent] == parent && !may_repeat_callees(tree.site_at(parent)) &&
                      tree[node].site != tree[tree[parent].frame].site;
    stretches[node] = once ? node : stretches[parent];
  }
  return stretches;
}

}  // namespace sonde::viewer
