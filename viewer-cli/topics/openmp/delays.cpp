#include "viewer-cli/topics/openmp/delays.hpp"

#include <algorithm>
#include <map>

namespace sonde::viewer {
namespace {

constexpr double most_of_team_delay = 0.6;
constexpr double nearly_all_of_caller = 0.8;

std::optional<std::size_t> team_path_metric(const Analysis& analysis) {
  return analysis.experiment().metric_named(schema::openmp::critical_path.name);
}

TeamDelay team_delay_in(const Evidence& evidence, double team_size, SiteId function, Extent extent) {
  const Analysis& analysis = evidence.analysis;
  const Extent work = analysis.activities().part(extent, Activity::computing);
  const std::optional<TimeMetrics>& time = analysis.experiment().time;
  const double all = analysis.costs().of(work) * evidence.seconds_per_unit +
                     (time ? analysis.costs(time->blocked).of(work) : 0);
  return {function, std::move(extent), analysis.costs(*team_path_metric(analysis)).of(work), all / team_size};
}

// The outermost functions of the user's below `caller`, apart from the bodies of regions.
std::map<SiteId, Extent> team_callees(const Analysis& analysis, const TeamDelay& caller) {
  const CallTree& tree = analysis.tree();
  std::map<SiteId, Extent> callees;
  for (const Node top : caller.extent.added) {
    for (Node node = caller.function == SiteId::root ? top : top + 1; node < tree[top].end;) {
      const bool is_callee =
          analysis.frames().own_frame(node) == node &&
          tree.site_at(node).name.find(schema::openmp::body_mark) == std::string_view::npos;
      if (is_callee) callees[tree[node].site].added.push_back(node);
      node = is_callee ? tree[node].end : node + 1;
    }
  }
  return callees;
}

}  // namespace

std::optional<TeamDelay> delay_of(const Evidence& evidence, const ParallelRegion& region) {
  const Analysis& analysis = evidence.analysis;
  if (!team_path_metric(analysis) || region.team_size < 2 || !analysis.settings().threads.is_everything())
    return std::nullopt;
  return team_delay_in(evidence, region.team_size, SiteId::root, {region.tops});
}

std::optional<TeamDelay> latest_function(const Evidence& evidence, const ParallelRegion& region,
                                         const TeamDelay& whole) {
  std::optional<TeamDelay> named;
  for (TeamDelay caller = whole;;) {
    TeamDelay latest;
    for (auto& [function, extent] : team_callees(evidence.analysis, caller)) {
      TeamDelay callee = team_delay_in(evidence, region.team_size, function, std::move(extent));
      if (callee.seconds() > latest.seconds()) latest = std::move(callee);
    }
    if (latest.seconds() <= 0 || latest.seconds() < most_of_team_delay * whole.seconds()) return named;
    if (latest.mean < nearly_all_of_caller * caller.mean) named = latest;
    caller = std::move(latest);
  }
}

}  // namespace sonde::viewer
