#include "viewer-cli/model/matching.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

// The loops that a compiler made of one in the source: a vector body, a remainder.
struct SourceLoop {
  std::int64_t position = 0;  // in lines from the function's start, or without lines in bytes
  int depth = 0;
  double cost = 0;
  std::vector<SiteId> sites;
};
using SourceLoops = std::vector<SourceLoop>;

struct Side {
  const Analysis& analysis;
  std::vector<SiteId> merged;  // by site
};

std::string identity_of(const Site& site) {
  // Every Python file has a `<module>`.
  const bool is_common = site.name.starts_with('<') && !site.name.starts_with("<unknown");
  return site.full_name() + (is_common ? std::string(base_name(site.file)) : "");
}

SiteId adopt(CallTree& tree, Site site, bool is_before) {
  // A comparison reads sources from the second database.
  if (is_before) site.source = database::FileId::none;
  tree.sites.push_back(site);
  return id_at<SiteId>(tree.sites.size() - 1);
}

void match_frames(std::array<Side, 2>& sides, CallTree& merged) {
  std::unordered_map<std::string, SiteId> by_identity;
  for (const std::size_t run : {1, 0}) {
    const std::vector<Site>& sites = sides[run].analysis.tree().sites;
    sides[run].merged.resize(sites.size());
    for (std::size_t site = 1; site < sites.size(); ++site) {
      if (!is_frame(sites[site].kind)) continue;
      SiteId& id = by_identity[identity_of(sites[site])];
      if (id == SiteId::root) id = adopt(merged, sites[site], run == 0);
      sides[run].merged[site] = id;
    }
  }
}

// By merged function, in the order of the source.
std::map<SiteId, SourceLoops> loops_by_function(const Side& side) {
  const CallTree& tree = side.analysis.tree();
  const std::vector<double>& inclusive = side.analysis.costs().inclusive;
  std::map<std::tuple<SiteId, std::int64_t, int>, SourceLoop> by_place;
  std::vector<SourceLoop*> by_site(tree.sites.size());
  for (Node node = 1; node < tree.size(); ++node) {
    if (tree[node].kind != Kind::loop) continue;
    SourceLoop*& loop = by_site[index_of(tree[node].site)];
    if (loop == nullptr) {
      const Node frame = tree[node].frame;
      const Site &site = tree.site_at(node), &function = tree.site_at(frame);
      const std::int64_t position = site.line != 0 ? std::int64_t{site.line} - function.line
                                                   : static_cast<std::int64_t>(site.offset - function.offset);
      int depth = 0;
      for (Node outer = tree[node].parent; outer != frame; outer = tree[outer].parent) ++depth;
      loop = &by_place[{side.merged[index_of(tree[frame].site)], position, depth}];
      loop->position = position;
      loop->depth = depth;
      loop->sites.push_back(tree[node].site);
    }
    loop->cost += share_of(inclusive[node], side.analysis.total());
  }
  std::map<SiteId, SourceLoops> loops;
  for (auto& [place, loop] : by_place) loops[std::get<SiteId>(place)].push_back(std::move(loop));
  return loops;
}

// A loop with no sample is not in a profile, so counting loops would go wrong. This keeps their order and
// depth, and pairs as much cost as it can, preferring loops that have not moved within the function. For each
// loop of `after`, it gives the one of `before`, or null.
std::vector<const SourceLoop*> align(const SourceLoops& before, const SourceLoops& after) {
  constexpr std::size_t largest_table = 1 << 22;
  std::vector<const SourceLoop*> partners(after.size());
  const std::size_t stride = after.size() + 1;
  if ((before.size() + 1) * stride > largest_table) return partners;
  const auto merit = [&](std::size_t i, std::size_t j) {
    if (before[i].depth != after[j].depth) return -1.0;
    const double shared = std::max(std::min(before[i].cost, after[j].cost), 0.0) + 1e-9;
    return before[i].position == after[j].position ? 2 * shared : shared;
  };
  std::vector<double> best((before.size() + 1) * stride);  // for the loops from i and j on
  for (std::size_t i = before.size(); i-- > 0;) {
    for (std::size_t j = after.size(); j-- > 0;) {
      best[i * stride + j] = std::max({best[(i + 1) * stride + j + 1] + merit(i, j),
                                       best[(i + 1) * stride + j], best[i * stride + j + 1]});
    }
  }
  for (std::size_t i = 0, j = 0; i < before.size() && j < after.size();) {
    if (best[i * stride + j] == best[(i + 1) * stride + j]) {
      ++i;
    } else if (best[i * stride + j] == best[i * stride + j + 1]) {
      ++j;
    } else {
      partners[j++] = &before[i++];
    }
  }
  return partners;
}

void match_loops(std::array<Side, 2>& sides, CallTree& merged) {
  std::map<SiteId, SourceLoops> before = loops_by_function(sides[0]);
  const auto name = [&](std::size_t run, const SourceLoop& loop, SiteId id) {
    if (id == SiteId::root) id = adopt(merged, sides[run].analysis.tree().site(loop.sites.front()), run == 0);
    for (const SiteId site : loop.sites) sides[run].merged[index_of(site)] = id;
    return id;
  };
  for (const auto& [function, loops] : loops_by_function(sides[1])) {
    const std::vector<const SourceLoop*> partners = align(before[function], loops);
    for (std::size_t index = 0; index < loops.size(); ++index) {
      const SiteId id = name(1, loops[index], SiteId::root);
      if (partners[index] != nullptr) name(0, *partners[index], id);
    }
  }
  for (const auto& [function, loops] : before) {
    for (const SourceLoop& loop : loops) name(0, loop, sides[0].merged[index_of(loop.sites.front())]);
  }
}

// A node of either run, on its way into the merged tree.
struct Original {
  SiteId site;
  std::uint32_t run;
  Node node;

  auto operator<=>(const Original&) const = default;
};

void merge(const std::array<Side, 2>& sides, Matching& matching) {
  struct Level {
    Node parent;
    std::size_t next;  // in `waiting`, where the level runs to the start of the next
    std::size_t end;
  };
  std::vector<Original> waiting;
  const auto add_children = [&](std::uint32_t run, Node parent) {
    const CallTree& tree = sides[run].analysis.tree();
    for (Node node = parent + 1; node < tree[parent].end;) {
      const bool is_line = tree[node].kind == Kind::line;
      if (!is_line) waiting.push_back({sides[run].merged[index_of(tree[node].site)], run, node});
      node = is_line ? node + 1 : tree[node].end;
    }
  };
  add_children(0, root_node);
  add_children(1, root_node);
  std::ranges::sort(waiting);
  for (std::vector<Level> levels{{root_node, 0, waiting.size()}}; !levels.empty();) {
    Level& level = levels.back();
    waiting.resize(level.end);
    if (level.next == level.end) {
      levels.pop_back();
      continue;
    }
    const SiteId site = waiting[level.next].site;
    const Node node = matching.tree.add({.parent = level.parent,
                                         .site = site,
                                         .context = id_at<database::ContextId>(matching.tree.size()),
                                         .kind = matching.tree.site(site).kind});
    for (; level.next < level.end && waiting[level.next].site == site; ++level.next) {
      const Original original = waiting[level.next];
      matching.nodes[original.run][original.node] = node;
      matching.tree.nodes[node].inlined = sides[original.run].analysis.tree()[original.node].inlined;
      add_children(original.run, original.node);
    }
    std::sort(waiting.begin() + static_cast<std::ptrdiff_t>(level.end), waiting.end());
    levels.push_back({node, level.end, waiting.size()});
  }
  matching.tree.finish();
}

}  // namespace

Matching match_trees(const Analysis& before, const Analysis& after) {
  std::array sides{Side{before}, Side{after}};
  Matching matching{
      .nodes = {std::vector<Node>(before.tree().size()), std::vector<Node>(after.tree().size())}};
  match_frames(sides, matching.tree);
  match_loops(sides, matching.tree);
  merge(sides, matching);
  return matching;
}

}  // namespace sonde::viewer
