#include "viewer-cli/model/unnamed_code.hpp"

#include <map>
#include <set>
#include <unordered_map>

#include "prof-db/format/database.hpp"
#include "prof-db/format/run_tables.hpp"

namespace sonde::viewer {
namespace {

// Unnamed code may stand for named code that costs up to this many times as much, each as a share of its run.
// A sample or two in a stub must not explain away a function that has really gone.
constexpr double most_hidden_ratio = 10;

// By the binary's path. Other tools' databases have none.
std::unordered_map<std::string_view, std::string_view> builds_of(const Analysis& analysis) {
  std::unordered_map<std::string_view, std::string_view> by_path;
  for (const auto& row : rows_in<schema::run::BuildRow>(analysis.experiment().database->tables()))
    by_path.emplace(row.path, row.build);
  return by_path;
}

// What two builds of a binary have in common: "libz" for libz.so.1. A program may be called anything.
std::string_view family_of(std::string_view module) {
  const std::string_view name = base_name(module);
  const std::size_t suffix = name.find(".so");
  return suffix == name.npos ? std::string_view() : name.substr(0, suffix);
}

class VagueCodeFinder {
 public:
  VagueCodeFinder(const RunPair& runs, Matching& matching) : runs_(runs), matching_(matching) {
    for (const std::size_t run : {0, 1}) {
      const std::vector<Site>& sites = runs[run]->tree().sites;
      MatchedSites& matched = matching.runs[run];
      originals_[run].resize(matching.sites.size());
      for (std::size_t site = 1; site < sites.size(); ++site) {
        matched.is_vague[site] = matched.merged[site] == SiteId::root && is_known_by_offset(sites[site]);
        if (matched.merged[site] != SiteId::root)
          originals_[run][index_of(matched.merged[site])] = &sites[site];
      }
    }
  }

  void find() {
    const std::array gaps{find_gaps(0), find_gaps(1)};
    for (const std::size_t run : {0, 1}) {
      for (const auto& [place, gap] : gaps[run]) {
        const auto other = gaps[1 - run].find(place);
        if (other == gaps[1 - run].end() || other->second.unnamed * most_hidden_ratio < gap.named) continue;
        for (const SiteId site : gap.sites) matching_.runs[run].is_vague[index_of(site)] = true;
      }
      mark_insides(run);
    }
  }

 private:
  // What a function of both runs calls in one binary, in one run alone.
  struct Gap {
    double named = 0, unnamed = 0;  // shares of the run
    std::set<SiteId> sites;         // the named functions
  };
  using Gaps = std::map<std::pair<SiteId, std::string_view>, Gap>;

  SiteId merged_at(std::size_t run, Node node) const {
    return matching_.runs[run].merged[index_of(runs_[run]->tree()[node].site)];
  }
  const Site* partner_at(std::size_t run, Node node) const {
    return originals_[1 - run][index_of(merged_at(run, node))];
  }

  Gaps find_gaps(std::size_t run) const {
    const Analysis& analysis = *runs_[run];
    const CallTree& tree = analysis.tree();
    Gaps gaps;
    std::vector<Node> common(tree.size());  // for a frame, the innermost one that both runs have
    for (Node node = 1; node < tree.size(); ++node) {
      if (!is_frame(tree[node].kind)) continue;
      const Node caller = tree.caller(node);
      common[node] = partner_at(run, node) != nullptr ? node : common[caller];
      const Site& site = tree.site_at(node);
      if (common[node] == node || site.module.empty()) continue;
      Gap& gap = gaps[{merged_at(run, common[node]), family_of(site.module)}];
      const bool is_unmatched = merged_at(run, node) == SiteId::root;
      if (!is_known_by_offset(site) && !tree[node].inlined) gap.sites.insert(tree[node].site);
      if (common[node] == caller)
        (is_unmatched ? gap.unnamed : gap.named) +=
            share_of(analysis.costs().inclusive[node], analysis.total());
    }
    std::erase_if(gaps, [](const auto& gap) { return gap.second.named + gap.second.unnamed == 0; });
    return gaps;
  }

  // The lines, loops and inlined calls of a function that is vague, or that the other run has no source for.
  void mark_insides(std::size_t run) {
    const CallTree& tree = runs_[run]->tree();
    std::vector<bool>& is_vague = matching_.runs[run].is_vague;
    std::vector<bool> is_opaque(tree.size());
    for (Node node = 1; node < tree.size(); ++node) {
      const TreeNode& here = tree[node];
      const Site* partner = partner_at(run, node);
      if (is_frame(here.kind) && !here.inlined) {
        is_opaque[node] = is_vague[index_of(here.site)] ||
                          (partner != nullptr && partner->file.empty() && !tree.site_at(node).file.empty());
        continue;
      }
      is_opaque[node] = is_opaque[here.parent];
      if (is_opaque[node] && partner == nullptr) is_vague[index_of(here.site)] = true;
    }
  }

  const RunPair& runs_;
  Matching& matching_;
  std::array<std::vector<const Site*>, 2> originals_;  // by merged site; null if the run lacks it
};

}  // namespace

bool is_known_by_offset(const Site& site) {
  return site.line == 0 && (is_unnamed(site) || (site.kind == Kind::loop && !site.module.empty()));
}

void match_by_offset(const RunPair& runs, Kind kind, Matching& matching) {
  std::array builds{builds_of(*runs[0]), builds_of(*runs[1])};
  std::array<std::set<std::string_view>, 2> present;
  for (const std::size_t run : {0, 1}) {
    for (const auto& [path, build] : builds[run]) present[run].insert(build);
  }
  std::map<std::pair<std::string_view, std::uint64_t>, SiteId> by_address;
  // One run may have had the symbols of a binary that the other had stripped, so names are noted first.
  for (const bool needs_offset : {false, true}) {
    for (const std::size_t run : {1, 0}) {
      const std::vector<Site>& sites = runs[run]->tree().sites;
      for (std::size_t index = 1; index < sites.size(); ++index) {
        const Site& site = sites[index];
        if (site.kind != kind || is_known_by_offset(site) != needs_offset) continue;
        const auto build = builds[run].find(site.module);
        if (build == builds[run].end() || !present[1 - run].contains(build->second)) continue;
        SiteId& merged = matching.runs[run].merged[index];
        SiteId& known = by_address.try_emplace({build->second, site.offset}, merged).first->second;
        if (!needs_offset) continue;
        if (known == SiteId::root) known = matching.adopt(site, run);
        merged = known;
      }
    }
  }
}

void pool_vague_code(const RunPair& runs, Matching& matching) {
  VagueCodeFinder(runs, matching).find();
  std::map<std::string_view, SiteId> pools;
  for (const std::size_t run : {1, 0}) {
    const std::vector<Site>& sites = runs[run]->tree().sites;
    MatchedSites& matched = matching.runs[run];
    for (std::size_t index = 1; index < sites.size(); ++index) {
      const Site& site = sites[index];
      if (!matched.is_vague[index] || !is_frame(site.kind)) continue;
      SiteId& pool = pools[family_of(site.module)];
      if (pool == SiteId::root) {
        pool = matching.adopt(
            {.kind = Kind::function, .name = "<unnamed code>", .module = site.module, .owner = site.owner},
            run);
      }
      matched.merged[index] = pool;
    }
  }
}

}  // namespace sonde::viewer
