// Time in MPI that uneven work does not explain: what even the slowest rank spends there.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/text.hpp"
#include "viewer-cli/findings/evidence.hpp"

namespace sonde::viewer {
namespace {

bool starts_or_ends_job(const Site& call) {
  const std::string name = lower_case(call.name);
  return name.find("mpi_init") != name.npos || name.find("mpi_finalize") != name.npos;
}

// One call of the line that spends most in MPI.
Node costliest_call(const Analysis& analysis, const std::vector<Node>& calls) {
  const CallTree& tree = analysis.tree();
  std::map<std::pair<SiteId, SiteId>, double> by_line;
  const auto line_of = [&](Node call) {
    return std::pair(tree[tree.caller(call)].site, tree[tree[call].parent].site);
  };
  for (const Node call : calls) by_line[line_of(call)] += analysis.costs().inclusive[call];
  return std::ranges::max(calls, {}, [&](Node call) { return by_line[line_of(call)]; });
}

}  // namespace

void find_communication(const Evidence& evidence, std::vector<Finding>& findings) {
  const Analysis& analysis = evidence.analysis;
  const CallTree& tree = analysis.tree();
  Extent calls = analysis.activities().part(tree.whole(), Activity::in_mpi);
  // The library's own threads are in it from their start.
  std::erase_if(calls.added, [&](Node call) {
    const Site& caller = tree.site_at(tree.caller(call));
    return starts_or_ends_job(tree.site_at(call)) || caller.kind == Kind::entry || is_system(caller);
  });
  if (calls.added.empty() || evidence.ranks.size() < 2) return;

  const std::vector<double> times = evidence.seconds_by_thread(calls);
  double least = evidence.elapsed, unexplained = 0;
  for (const RankTimes& rank : evidence.ranks) {
    const double longest = rank.longest_of(times);
    least = std::min(least, longest);
    unexplained += longest / static_cast<double>(evidence.ranks.size());
  }
  for (const Finding& finding : findings)
    unexplained -= finding.kind == "imbalance" || finding.kind == "serial" ? finding.seconds : 0;
  unexplained = std::min(unexplained, least);
  if (unexplained < 0.1 * evidence.elapsed || unexplained < 10 * evidence.ranks.front().sample) return;

  const Node call = costliest_call(analysis, calls.added), caller = tree.caller(call);
  const Node place = tree.site_at(tree[call].parent).line != 0 ? tree[call].parent : caller;
  findings.push_back(
      {.kind = "communication",
       .seconds = unexplained / 2,
       .headline = fmt::format("Communication, most at {} in {} ({})", tree.site_at(call).short_name(),
                               tree.site_at(caller).short_name(), tree.site_at(place).location()),
       .detail = fmt::format(
           "Every rank spends {} in MPI that no imbalance explains; the saving is for half of it.",
           seconds(unexplained)),
       .site = tree[place].site,
       .function = tree[caller].site});
}

}  // namespace sonde::viewer
