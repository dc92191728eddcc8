// Parallel regions whose threads have unequal work. Time at barriers is no evidence: a CPU clock misses it
// when threads sleep, and it grows whenever they share cores.
#include "viewer-cli/model/openmp.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/findings/evidence.hpp"

namespace sonde::viewer {
namespace {

constexpr std::size_t most_regions = 10;

Finding imbalance_in(const Evidence& evidence, const ParallelRegion& region) {
  const CallTree& tree = evidence.analysis.tree();
  Finding finding{.kind = "openmp_imbalance",
                  .headline = "OpenMP imbalance in the region of " + region.site.text(tree),
                  .site = region.site.best(tree),
                  .function = region.site.function};
  double worst = 0;
  for (const TeamWork& team : region.teams) {
    const auto rank = std::ranges::lower_bound(evidence.ranks, team.rank, {}, &RankTimes::rank);
    if (rank == evidence.ranks.end() || rank->rank != team.rank || team.work.size() < 2) continue;
    // Several teams have run the region, and a worker from the pool may have served more than one.
    if (static_cast<double>(team.work.size()) > region.team_size) continue;
    std::vector<double> times = team.work;
    for (double& time : times) time *= evidence.seconds_per_unit;
    const Excess excess = excess_beyond_chance(times, rank->sample, region.teams.size() * most_regions);
    if (excess.seconds == 0 || excess.seconds < 0.1 * excess.mean) continue;
    finding.seconds += excess.seconds / static_cast<double>(evidence.ranks.size());
    finding.ranks.push_back(team.rank);
    if (excess.seconds <= worst) continue;
    worst = excess.seconds;
    const std::size_t busiest = std::ranges::max_element(times) - times.begin();
    finding.detail = fmt::format("Thread {} of rank {} works for {} there; the mean of its {} is {}.",
                                 team.members[busiest]->number, team.rank, seconds(times[busiest]),
                                 counted(times.size(), "thread"), seconds(excess.mean));
  }
  return finding;
}

}  // namespace

void find_openmp_imbalance(const Evidence& evidence, std::vector<Finding>& findings) {
  if (!has_openmp(evidence.analysis.experiment())) return;
  double explained = 0;
  for (const ParallelRegion& region : read_parallel_regions(evidence.analysis, most_regions)) {
    // The threads of the inner teams would count as this one's.
    if (region.holds_others) continue;
    Finding finding = imbalance_in(evidence, region);
    if (finding.seconds < evidence.least_saving()) continue;
    explained += finding.seconds;
    findings.push_back(std::move(finding));
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.kind == "idle_threads" && explained >= finding.seconds / 2;
  });
}

}  // namespace sonde::viewer
