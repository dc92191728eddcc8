#include "viewer-cli/model/call_sites.hpp"

#include <map>

namespace sonde::viewer {

std::vector<SiteCosts> costs_by_call_site(const Analysis& analysis,
                                          std::span<const std::string_view> metrics) {
  return costs_by_call_site(analysis, metrics.size(), [&](std::size_t column) {
    const std::optional<std::size_t> metric = analysis.experiment().metric_named(metrics[column]);
    return metric ? own_costs(analysis.tree(), analysis.costs(*metric).inclusive) : std::vector<double>();
  });
}

std::vector<SiteCosts> costs_by_call_site(const Analysis& analysis, std::size_t column_count,
                                          const std::function<std::vector<double>(std::size_t)>& own_values) {
  const CallTree& tree = analysis.tree();
  const Frames& frames = analysis.frames();
  std::map<std::tuple<CallSite, SiteId, SiteId>, SiteCosts> found;
  for (std::size_t column = 0; column < column_count; ++column) {
    const std::vector<double> own = own_values(column);
    for (Node node = 1; node < own.size(); ++node) {
      if (own[node] == 0) continue;
      CallSite caller = frames.call_site(tree[tree[frames.own_line(node)].frame].parent);
      if (!caller.is_known(tree)) caller = {};
      const SiteCosts first{frames.call_site(node), caller, frames.callee(node)};
      SiteCosts& costs = found.try_emplace({first.site, caller.function, first.callee}, first).first->second;
      costs.values.resize(column_count);
      costs.values[column] += own[node];
    }
  }
  std::vector<SiteCosts> all;
  all.reserve(found.size());
  for (auto& [key, costs] : found) all.push_back(std::move(costs));
  return all;
}

}  // namespace sonde::viewer
