#include "viewer-cli/model/call_sites.hpp"

#include <algorithm>
#include <map>

#include "prof-db/format/database.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

bool is_library(const Site& site) {
  if (site.kind == Kind::entry) return false;
  if (is_system(site) || site.module.find("/mpi4py/") != site.module.npos) return true;
  const std::string_view module = base_name(site.module);
  if (starts_with_any(module, {"libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc"})) return true;
  for (const std::string_view prefix : {"Kokkos::", "std::"}) {
    if (site.name.find(prefix) != site.name.npos && site.short_name().starts_with(prefix)) return true;
  }
  return module.find("kokkoscore") != module.npos;
}

}  // namespace

bool has_rows(const Experiment& experiment, std::string_view table) {
  return !experiment.is_comparison() && experiment.database->tables().table(table).rows > 0;
}

double SourceTable::Counts::operator[](const Row& row) const {
  return static_cast<double>(std::max<std::int64_t>(column.integer(row.index), 0));
}

SourceTable::SourceTable(const Analysis& analysis, std::string_view name)
    : table_(analysis.experiment().database->tables().table(name)) {
  if (table_.rows == 0) return;
  const database::Database& database = *analysis.experiment().database;
  std::vector<const Thread*> chosen(database.profile_count());
  for (const Thread* thread : analysis.threads()) chosen[index_of(thread->profile)] = thread;
  const database::Column profiles = table_.column("profile"), contexts = table_.column("context");
  const bool may_lie_outside = analysis.settings().zoom && contexts.type() != database::ColumnType::absent;
  for (std::size_t index = 0; index < table_.rows; ++index) {
    const auto profile = static_cast<std::size_t>(profiles.integer(index));
    const auto context = static_cast<std::size_t>(contexts.integer(index));
    if (profile >= chosen.size() || chosen[profile] == nullptr) continue;
    const Node node = context < database.contexts().size()
                          ? analysis.node_of(id_at<database::ContextId>(context))
                          : root_node;
    if (node != root_node || !may_lie_outside) rows_.push_back({index, chosen[profile], node});
  }
}

std::string CallSite::function_name(const CallTree& tree) const {
  return function == SiteId::root ? "<unknown>" : tree.site(function).short_name();
}

std::string CallSite::text(const CallTree& tree) const {
  return with_place(function_name(tree), tree.site(best(tree)).location());
}

CallSites::CallSites(const CallTree& tree) : tree_(tree), places_(tree.size()) {
  std::vector<bool> library(tree.sites.size());
  for (std::size_t site = 1; site < library.size(); ++site)
    library[site] = is_frame(tree.sites[site].kind) && is_library(tree.sites[site]);
  // An MPI library has components under any name, and never calls the program for what is measured.
  std::vector<bool> in_mpi(tree.size());
  for (Node node = 1; node < tree.size(); ++node) {
    const TreeNode& here = tree[node];
    const bool is_librarys = library[index_of(tree[here.frame].site)];
    in_mpi[node] = in_mpi[here.parent] || (is_librarys && here.frame == node && is_mpi(tree.site_at(node)));
    places_[node] = is_librarys || in_mpi[node] ? places_[here.parent] : node;
  }
}

CallSite CallSites::operator[](Node node) const {
  const TreeNode& place = tree_[places_[node]];
  return {tree_[place.frame].site, place.site};
}

SiteId CallSites::callee_for(Node node) const {
  SiteId callee = SiteId::root;
  for (Node passed = node; passed != places_[node]; passed = tree_[passed].parent) {
    if (is_frame(tree_[passed].kind)) callee = tree_[passed].site;
  }
  return callee;
}

std::vector<SiteCosts> costs_by_call_site(const Analysis& analysis,
                                          std::span<const std::string_view> metrics) {
  const CallTree& tree = analysis.tree();
  const CallSites sites(tree);
  std::map<std::tuple<CallSite, SiteId, SiteId>, SiteCosts> found;
  for (std::size_t column = 0; column < metrics.size(); ++column) {
    const std::optional<std::size_t> metric = analysis.experiment().metric_named(metrics[column]);
    if (!metric) continue;
    const std::vector<double> own = own_costs(tree, analysis.costs(*metric).inclusive);
    for (Node node = 1; node < tree.size(); ++node) {
      if (own[node] == 0) continue;
      CallSite caller = sites[tree[tree[sites.node_for(node)].frame].parent];
      if (tree.site(caller.function).kind == Kind::entry) caller = {};
      const SiteCosts first{sites[node], caller, sites.callee_for(node)};
      SiteCosts& costs = found.try_emplace({first.site, caller.function, first.callee}, first).first->second;
      costs.values.resize(metrics.size());
      costs.values[column] += own[node];
    }
  }
  std::vector<SiteCosts> all;
  all.reserve(found.size());
  for (auto& [key, costs] : found) all.push_back(std::move(costs));
  return all;
}

}  // namespace sonde::viewer
