// Functions that spend their time in the allocator. What the kernel does for it is a matter of page faults.

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/findings/figures.hpp"
#include "viewer-cli/topics/system/model.hpp"
#include "viewer-cli/topics/system/topic.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind allocation{.name = "allocation", .replaces = {Symptom::hot_code}, .most = 2};

constexpr double least_allocator_share = 0.1;  // of the elapsed time

std::string_view remedy_in(std::string_view file) {
  if (file.ends_with(".py"))
    return "Make the arrays or objects once, outside the loop, and fill them in place (NumPy's out=).";
  if (file.find(".f", file.rfind('.')) != file.npos || file.find(".F", file.rfind('.')) != file.npos)
    return "Allocate once, outside the loop. For automatic arrays and temporaries, compile with "
           "-fstack-arrays.";
  if (file.ends_with(".c")) return "Allocate once, outside the loop, and reuse the memory.";
  return "Move the containers out of the loop and reuse them, with reserve() and clear().";
}

// `calls` ascend.
double in_kernel(const Evidence& evidence, const std::vector<Node>& calls) {
  const CallTree& tree = evidence.analysis.tree();
  double sum = 0;
  for (const std::vector<NodeTime>& times :
       {read_page_faults(evidence.analysis).all, timed(evidence, outermost_frames(tree, releases_memory))}) {
    for (const NodeTime& time : times) {
      const auto next = std::ranges::upper_bound(calls, time.node);
      if (next != calls.begin() && time.node < tree[*std::prev(next)].end) sum += time.seconds;
    }
  }
  return sum;
}

}  // namespace

std::vector<Blame> blame_allocation(const Evidence& evidence) {
  const Analysis& analysis = evidence.analysis;
  std::vector<Node> calls = outermost_frames(analysis.tree(), is_allocator);
  std::erase_if(calls, [&](Node call) { return analysis.activities()[call] != Activity::computing; });
  return blame_functions(analysis, timed(evidence, calls));
}

void find_allocation(const Evidence& evidence, std::vector<Finding>& findings) {
  const Analysis& analysis = evidence.analysis;
  const CallTree& tree = analysis.tree();
  const double least = least_worth_telling(evidence, least_allocator_share);
  for (const Blame& blame : blame_allocation(evidence)) {
    if (blame.seconds < least * static_cast<double>(evidence.ranks.size())) break;
    if (!blame.site.is_known(tree)) continue;
    const Extent extent = blame.extent();
    const double own_share = 1 - in_kernel(evidence, extent.added) / blame.seconds;
    const double saving = own_share * saving_from(evidence, evidence.seconds_with_waits(extent));
    if (saving < least) continue;
    const SiteId site = blame.site.best(tree);
    findings.push_back({.kind = allocation,
                        .seconds = saving,
                        .headline = "Allocating and freeing in " + blame.site.text(tree),
                        .detail = fmt::format(
                            "Its calls of the allocator take {}, {} of the CPU time.", seconds(blame.seconds),
                            percent(share_of(blame.seconds, analysis.total() * evidence.seconds_per_unit))),
                        .remedy = std::string(remedy_in(tree.site(site).file)),
                        .site = site,
                        .function = blame.site.function,
                        .absorbs = hot_sites_of(evidence, blame.parts)});
  }
}

}  // namespace sonde::viewer
