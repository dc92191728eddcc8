// Roles with too few ranks for their work. Ranks come whole: with 1.2 s on one rank and 0.6 s on each of two
// others, moving a rank only makes the other role the slow one, and it takes a fourth to save anything.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "viewer-cli/findings/ranks_alike.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind role_imbalance{.name = "imbalance",
                                     .explains = {Symptom::time_in_mpi, Symptom::wait_in_mpi_call}};

constexpr double least_role_excess = 0.1;  // of the next role's work

struct Load {
  const Role* role = nullptr;
  double ranks = 0;
  double work = 0;  // of all its ranks

  double each() const { return work / ranks; }
};

bool is_lighter(const Load& one, const Load& other) { return one.each() < other.each(); }

// Hands ranks to the busiest role one by one, for as long as that shortens the run.
std::vector<Load> shared_out(std::vector<Load> loads) {
  const auto each_with_one_less = [](const Load& load) {
    return load.ranks > 1 ? load.work / (load.ranks - 1) : INFINITY;
  };
  for (;;) {
    Load& busiest = *std::ranges::max_element(loads, is_lighter);
    Load& giver = *std::ranges::min_element(loads, {}, each_with_one_less);
    if (each_with_one_less(giver) >= busiest.each()) return loads;
    --giver.ranks;
    ++busiest.ranks;
  }
}

}  // namespace

void find_uneven_roles(const Evidence& evidence, std::span<const RanksAlike> groups,
                       std::vector<Finding>& findings) {
  const CallTree& tree = evidence.analysis.tree();
  const std::vector<double> work =
      evidence.seconds_with_waits(evidence.analysis.activities().part(tree.whole(), Activity::computing));
  std::vector<Load> loads;
  for (const RanksAlike& group : groups) {
    if (group.role.is_idle) continue;
    Load& load = loads.emplace_back(Load{&group.role, static_cast<double>(group.evidence.ranks.size())});
    for (const RankTimes& rank : group.evidence.ranks) load.work += rank.longest_of(work);
  }
  if (loads.size() < 2) return;
  std::ranges::stable_sort(loads, std::greater(), &Load::each);
  const Load &busiest = loads[0], &next = loads[1];
  const double gap = busiest.each() - next.each();
  const double sample = evidence.ranks.front().sample / std::min(busiest.ranks, next.ranks);
  if (next.work <= 0 || gap < least_role_excess * next.each() ||
      excess_beyond_chance(std::vector{busiest.each(), next.each()}, sample, 1).seconds == 0)
    return;

  const Role& role = *busiest.role;
  Finding finding{.kind = role_imbalance,
                  .headline = fmt::format("Uneven roles: the others wait for {} on {}", role.name(tree),
                                          named_ranges("rank", role.ranks)),
                  .detail = fmt::format("It works for {} on each rank, and {} for {}.",
                                        seconds(busiest.each()), next.role->name(tree), seconds(next.each())),
                  .site = role.function,
                  .function = role.function,
                  .ranks = role.ranks};
  const std::vector<Load> moved = shared_out(loads);
  finding.seconds = busiest.each() - std::ranges::max(moved, is_lighter).each();
  if (finding.seconds >= evidence.least_saving()) {
    std::vector<std::string> counts;
    counts.reserve(moved.size());
    for (const Load& load : moved)
      counts.push_back(fmt::format("{} for {}", load.ranks, load.role->name(tree)));
    finding.remedy = "Share out the ranks anew: " + joined(counts, ", ") + ".";
  } else {
    const double wanted =
        std::clamp(std::round(busiest.work / next.each()), busiest.ranks + 1, 2 * busiest.ranks);
    finding.seconds = busiest.each() - std::max(busiest.work / wanted, next.each());
    finding.remedy = fmt::format("Add ranks, to make {} for {}, or move some of its work to the others.",
                                 wanted, role.name(tree));
  }
  findings.push_back(std::move(finding));
}

}  // namespace sonde::viewer
