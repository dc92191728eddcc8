#include <algorithm>
#include <numeric>

#include "common/error.hpp"
#include "viewer-cli/views/intercepted.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

std::vector<ParallelRegion> regions_of(const Analysis& analysis, std::size_t most) {
  if (!has_openmp(analysis.experiment()))
    throw Error("the program opened no OpenMP parallel region that Sonde saw");
  return read_parallel_regions(analysis, most);
}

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
    if (tree[node].kind == Kind::function && tree.site_at(node).name == "<omp idle>")
      idle.added.push_back(node);
  }
  return analysis.costs().of(idle);
}

}  // namespace

void print_openmp(const Analysis& analysis, const ViewOptions& options, Page& page) {
  const Unit unit = analysis.metric().unit;
  TextTable table(
      {{"work"}, {"waiting"}, {"busiest"}, {"mean"}, {"threads"}, {"times"}, {"opened in", Align::left}});
  for (const ParallelRegion& region : regions_of(analysis, options.most_rows(20))) {
    const auto [busiest, mean] = busiest_and_mean(region);
    table.add_row(
        {cell(region.work, unit), cell(region.in_runtime, unit), cell(busiest, unit), cell(mean, unit),
         count_cell(region.team_size), count_cell(region.count), site_cell(analysis.tree(), region.site)},
        region.site.best(analysis.tree()));
  }
  page.heading("The costliest parallel regions, with the work of the busiest thread and the mean");
  add_table(page, table);
  page.add(Line());
  page.add(Line("Idle between regions: " + quantity(idle_cost(analysis), unit)));
  if (analysis.metric().name.starts_with("CPUTIME")) {
    page.add(wrap({}, "CPUTIME sees threads wait only while they spin; -e REALTIME sees them sleep too.",
                  page.width(), Style::faint));
  }
}

void write_openmp(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  const std::vector<ParallelRegion> regions = regions_of(analysis, options.most_rows());
  data.fact("idle", idle_cost(analysis));
  data.table("regions", with_site_columns({"count", "threads", "work", "waiting", "busiest", "mean"}));
  for (const ParallelRegion& region : regions) {
    const auto [busiest, mean] = busiest_and_mean(region);
    data.row(with_site({region.count, region.team_size, region.work, region.in_runtime, busiest, mean},
                       analysis.tree(), region.site));
  }
}

}  // namespace sonde::viewer
