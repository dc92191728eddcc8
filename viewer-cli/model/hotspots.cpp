#include "viewer-cli/model/hotspots.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace sonde::viewer {
namespace {

// `owner(node, parent's owner)` names the site that a node's own cost goes to, or the root for none. A site's
// cost is then what flows in where its ownership starts, less what flows out where that ends.
template <class Owner>
std::vector<Hotspot> costliest(const Analysis& analysis, std::size_t most, Owner owner) {
  struct Tally {
    double cost = 0;
    double largest = 0;
    Node example = root_node;
  };
  const CallTree& tree = analysis.tree();
  const std::vector<double>& inclusive = analysis.costs().inclusive;
  std::vector<SiteId> owners(tree.size());
  std::vector<Tally> tallies(tree.sites.size());
  for (Node node = 1; node < tree.size(); ++node) {
    const SiteId above = owners[tree[node].parent];
    const SiteId here = owners[node] = owner(node, above);
    if (here == above) continue;
    tallies[index_of(above)].cost -= inclusive[node];
    Tally& tally = tallies[index_of(here)];
    tally.cost += inclusive[node];
    if (inclusive[node] > tally.largest) tally = {tally.cost, inclusive[node], node};
  }

  std::vector<Hotspot> spots;
  for (std::size_t site = 1; site < tallies.size(); ++site) {
    const Tally& tally = tallies[site];
    if (without_residue(tally.cost, tally.largest) > 0)
      spots.push_back({id_at<SiteId>(site), tally.example, tally.cost});
  }
  most = std::min(most, spots.size());
  std::ranges::partial_sort(spots, spots.begin() + most, {},
                            [](const Hotspot& spot) { return std::pair(-spot.cost, spot.site); });
  spots.resize(most);

  std::vector<Extent*> extents(tallies.size());
  for (Hotspot& spot : spots) extents[index_of(spot.site)] = &spot.extent;
  for (Node node = 1; node < tree.size(); ++node) {
    const SiteId here = owners[node], above = owners[tree[node].parent];
    if (here == above) continue;
    if (Extent* extent = extents[index_of(here)]) extent->added.push_back(node);
    if (Extent* extent = extents[index_of(above)]) extent->removed.push_back(node);
  }
  return spots;
}

// A compiler makes several loops of one: a vector body, a remainder, a version for each alignment.
std::vector<SiteId> first_loop_of_line(const CallTree& tree) {
  std::vector<SiteId> first(tree.sites.size());
  std::map<std::tuple<std::uint32_t, std::string_view>, SiteId> by_line;
  for (std::size_t index = 0; index < first.size(); ++index) {
    const Site& site = tree.sites[index];
    first[index] = id_at<SiteId>(index);
    if (site.kind == Kind::loop && site.line != 0)
      first[index] = by_line.try_emplace({site.line, site.file}, first[index]).first->second;
  }
  return first;
}

}  // namespace

std::vector<Hotspot> hot_functions(const Analysis& analysis, std::size_t most) {
  const CallTree& tree = analysis.tree();
  const Activities& activities = analysis.activities();
  return costliest(analysis, most, [&](Node node, SiteId above) {
    const TreeNode& here = tree[node];
    const bool passes = !is_frame(here.kind) || (here.inlined && above != SiteId::root) ||
                        activities[here.parent] == Activity::in_mpi;
    return passes ? above : here.site;
  });
}

std::vector<Hotspot> hot_loops(const Analysis& analysis, std::size_t most) {
  const CallTree& tree = analysis.tree();
  const Activities& activities = analysis.activities();
  const std::vector<SiteId> loops = first_loop_of_line(tree);
  return costliest(analysis, most, [&](Node node, SiteId above) {
    if (activities[node] != Activity::computing) return SiteId::root;
    return tree[node].kind == Kind::loop ? loops[index_of(tree[node].site)] : above;
  });
}

std::vector<Hotspot> hot_code(const Analysis& analysis, std::size_t most) {
  const CallTree& tree = analysis.tree();
  const Activities& activities = analysis.activities();
  const std::vector<SiteId> loops = first_loop_of_line(tree);
  std::vector<bool> is_own_code(tree.sites.size());
  for (std::size_t index = 0; index < is_own_code.size(); ++index) {
    const Site& site = tree.sites[index];
    is_own_code[index] =
        site.kind == Kind::function && (!site.module.empty() || !site.file.empty()) && !is_system(site);
  }
  return costliest(analysis, most, [&](Node node, SiteId above) {
    const TreeNode& here = tree[node];
    if (activities[node] != Activity::computing) return SiteId::root;
    if (here.kind == Kind::loop) return loops[index_of(here.site)];
    return is_own_code[index_of(here.site)] && !here.inlined ? here.site : above;
  });
}

Node function_around(const CallTree& tree, Node node) {
  Node frame = tree[node].frame;
  while (tree[frame].inlined && tree.caller(frame) != root_node && is_system(tree.site_at(frame)))
    frame = tree.caller(frame);
  return frame;
}

}  // namespace sonde::viewer
