#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/error.hpp"
#include "viewer-cli/findings/figures.hpp"
#include "viewer-cli/topics/openmp/topic.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

// The work of a team's busiest thread and of its mean one, averaged over the ranks.
std::pair<double, double> busiest_and_mean(const ParallelRegion& region) {
  double busiest = 0, mean = 0;
  for (const TeamWork& team : region.teams) {
    busiest += std::ranges::max(team.work);
    mean += std::reduce(team.work.begin(), team.work.end()) / static_cast<double>(team.work.size());
  }
  const auto teams = static_cast<double>(region.teams.size());
  return {share_of(busiest, teams), share_of(mean, teams)};
}

double idle_cost(const Analysis& analysis) {
  const CallTree& tree = analysis.tree();
  Extent idle;
  for (Node node = 1; node < tree.size(); ++node) {
    if (tree[node].kind == Kind::function && tree.site_at(node).name == schema::openmp::idle_frame)
      idle.added.push_back(node);
  }
  return analysis.costs().of(idle);
}

void report_barriers(const ClockedEvidence& evidence, Report& report) {
  const CallTree& tree = evidence.tree();
  const std::vector<BarrierLoss> losses = barrier_losses(*evidence);
  const TableColumns columns = with_site(
      {{"seconds", Type::seconds}, "latest", {"on_last", Type::seconds}, {"on_mean", Type::seconds}});
  const auto describe = [&](const BarrierLoss& loss) {
    const Value latest = loss.latest == SiteId::root ? Value() : tree.site(loss.latest).short_name();
    return with_site({loss.seconds, latest, number_or_nothing(loss.on_last), number_or_nothing(loss.on_mean)},
                     tree, loss.region);
  };
  report.gap();
  report.table(
      {"barriers", columns, rows_of(losses, all_rows, describe)},
      {.title = "A thread's wait for the last one at barriers, and the function that makes that one late",
       .columns = {{"wait", "seconds"},
                   {"on the last", "on_last"},
                   {"mean", "on_mean"},
                   {"in", "latest"},
                   {"opened in", "site"}},
       .drops_empty_columns = true});
}

}  // namespace

void report_openmp(const Analysis& analysis, const ViewOptions& options, Report& report) {
  if (!has_openmp(analysis.experiment()))
    throw Error("the program opened no OpenMP parallel region that Sonde saw");
  const std::vector<ParallelRegion> regions =
      read_parallel_regions(analysis, options.most_rows(report.usual(20)));
  const Unit unit = analysis.metric().unit;
  const TableColumns columns = with_site({{"count", Type::count},
                                          {"threads", Type::count},
                                          {"work", unit},
                                          {"waiting", unit},
                                          {"busiest", unit},
                                          {"mean", unit}});
  const auto describe = [&](const ParallelRegion& region) {
    const auto [busiest, mean] = busiest_and_mean(region);
    return with_site({region.count, region.team_size, region.work, region.in_runtime, busiest, mean},
                     analysis.tree(), region.site);
  };
  const double idle = idle_cost(analysis);
  report.facts({}, {{"idle", idle}});
  report.table({"regions", columns, rows_of(regions, all_rows, describe)},
               {"The costliest parallel regions, with the work of the busiest thread and the mean",
                {{"work", "work", Show::nonzero},
                 {"waiting", "waiting", Show::nonzero},
                 {"busiest", "busiest", Show::nonzero},
                 {"mean", "mean", Show::nonzero},
                 {"threads", "threads", Show::in_full},
                 {"times", "count", Show::in_full},
                 {"opened in", "site"}}});
  report_barriers(ClockedEvidence(analysis), report);
  report.gap();
  report.line(Line("Idle between regions: " + quantity(idle, unit)));
  if (analysis.metric().role != schema::Role::cpu_clock || analysis.metric().unit != Unit::seconds) return;
  report.paragraph(
      {.text = fmt::format("CPUTIME sees threads wait only while they spin; {} REALTIME sees them sleep too.",
                           analysis.experiment().time ? "-m" : "-e"),
       .style = Style::faint});
}

}  // namespace sonde::viewer
