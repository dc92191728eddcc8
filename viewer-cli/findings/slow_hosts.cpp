// Ranks that take longer for the same work. More work looks just the same in a profile, so it takes one of
// two further signs: the rank's processor is slow at a fixed piece of work that every rank times, or all the
// ranks of a node, and no others, are slow in each of their main functions. A rank that has to share its core
// is not slow in CPU time, and is found by its time in the ready state.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "common/schema/mpi_speed.hpp"
#include "viewer-cli/findings/figures.hpp"
#include "viewer-cli/findings/ranks_alike.hpp"
#include "viewer-cli/model/source_table.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind slow_host{.name = "slow_host",
                                .explains = {Symptom::time_in_mpi, Symptom::wait_in_mpi_call,
                                             Symptom::uneven_totals, Symptom::late_ranks}};

// Turbo and wide vectors move a healthy processor's clock by less.
constexpr double least_clock_ratio = 1.3;
constexpr double least_probes = 4;

constexpr double least_node_ratio = 1.15;
constexpr std::size_t least_hosts = 3, least_main_functions = 2;
constexpr double main_share = 0.1;  // of the computation

// By rank, in the evidence's order: how many times as long as the usual rank it takes, or 1 if it is not
// slow.
using Ratios = std::vector<double>;

// The lower one, so that of two ranks the faster is usual.
double median_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::uint32_t host_of(const RankTimes& rank) { return rank.threads.front().thread->host; }

Ratios by_clocks(const Evidence& evidence) {
  std::map<std::uint32_t, double> by_rank = probe_times(evidence.analysis);
  std::vector<double> times, known;
  for (const RankTimes& rank : evidence.ranks) {
    times.push_back(by_rank[rank.rank]);
    if (times.back() > 0) known.push_back(times.back());
  }
  const double usual = known.empty() ? 0 : median_of(known);
  for (double& time : times) time = usual > 0 && time >= least_clock_ratio * usual ? time / usual : 1;
  return times;
}

// A rank's mean computation in each of the user's functions, with the libraries that it calls.
std::map<SiteId, double> work_by_function(const Evidence& evidence, const Ratios& ratios, bool of_slow) {
  const Analysis& analysis = evidence.analysis;
  std::vector<const Thread*> threads;
  double ranks = 0;
  for (std::size_t index = 0; index < ratios.size(); ++index) {
    if ((ratios[index] > 1) != of_slow) continue;
    ++ranks;
    for (const ThreadTimes& times : evidence.ranks[index].threads) threads.push_back(times.thread);
  }
  const std::vector<double> costs =
      own_costs(analysis.tree(), analysis.inclusive(analysis.primary(), threads));
  std::map<SiteId, double> work;
  for (Node node = 1; node < analysis.tree().size(); ++node) {
    if (costs[node] > 0 && analysis.activities()[node] == Activity::computing)
      work[analysis.tree()[analysis.frames().own_function(node)].site] += costs[node] / ranks;
  }
  return work;
}

bool is_slow_throughout(const Evidence& evidence, const Ratios& ratios) {
  std::map<SiteId, double> slow = work_by_function(evidence, ratios, true);
  const std::map<SiteId, double> usual = work_by_function(evidence, ratios, false);
  const auto sum_of = [](const auto& work) {
    return std::transform_reduce(work.begin(), work.end(), 0.0, std::plus(),
                                 [](const auto& one) { return one.second; });
  };
  const double total = sum_of(usual), least_ratio = std::midpoint(1.0, share_of(sum_of(slow), total));
  std::size_t functions = 0;
  for (const auto& [function, work] : usual) {
    if (work < main_share * total) continue;
    if (slow[function] < least_ratio * work) return false;
    ++functions;
  }
  return functions >= least_main_functions;
}

Ratios by_nodes(const Evidence& evidence, const std::vector<double>& work) {
  const double usual = median_of(work), most = std::ranges::max(work);
  Ratios ratios(work.size(), 1);
  if (usual <= 0 || most < least_node_ratio * usual) return ratios;
  std::map<std::uint32_t, std::vector<std::size_t>> hosts;
  for (std::size_t index = 0; index < work.size(); ++index)
    hosts[host_of(evidence.ranks[index])].push_back(index);
  Ratios found = ratios;
  for (const auto& [host, members] : hosts) {
    const auto slow = std::ranges::count_if(
        members, [&](std::size_t index) { return work[index] > std::midpoint(usual, most); });
    if (slow == 0) continue;
    if (slow < 2 || slow < std::ssize(members)) return ratios;
    for (const std::size_t index : members) found[index] = work[index] / usual;
  }
  const bool is_sure = hosts.size() >= least_hosts &&
                       excess_beyond_chance(work, evidence.ranks.front().sample, 1).seconds > 0 &&
                       is_slow_throughout(evidence, found);
  return is_sure ? found : ratios;
}

}  // namespace

std::map<std::uint32_t, double> probe_times(const Analysis& analysis) {
  struct Sums {
    double probes = 0, ns = 0;
  };
  std::map<std::uint32_t, Sums> by_rank;
  for_each_row<schema::mpi::SpeedRow>(analysis, [&](const auto& row) {
    by_rank[row.thread->rank].probes += row.probes;
    by_rank[row.thread->rank].ns += row.ns;
  });
  std::map<std::uint32_t, double> times;
  for (const auto& [rank, sums] : by_rank) {
    if (sums.probes >= least_probes) times[rank] = sums.ns / sums.probes;
  }
  return times;
}

void find_slow_hosts(const RanksAlike& group, std::vector<Finding>& findings) {
  const Evidence& evidence = group.evidence;
  std::vector<double> work;
  work.reserve(evidence.ranks.size());
  for (const RankTimes& rank : evidence.ranks) work.push_back(rank.busiest);
  Ratios ratios = by_clocks(evidence);
  const bool has_slow_clock = std::ranges::max(ratios) > 1;
  if (!has_slow_clock) ratios = by_nodes(evidence, work);

  const std::size_t slowest = std::ranges::max_element(work) - work.begin();
  Finding finding{.kind = slow_host};
  std::set<std::string> hosts;
  double longest_after = group.busiest_other;
  for (std::size_t index = 0; index < work.size(); ++index) {
    longest_after = std::max(longest_after, work[index] / ratios[index]);
    if (ratios[index] == 1) continue;
    finding.ranks.push_back(evidence.ranks[index].rank);
    hosts.insert(evidence.analysis.run().hosts[host_of(evidence.ranks[index])]);
  }
  finding.seconds = work[slowest] - longest_after;
  if (finding.seconds < evidence.least_saving()) return;

  constexpr std::size_t most_named = 8;
  const std::vector<std::string> named(
      hosts.begin(), std::next(hosts.begin(), static_cast<long>(std::min(hosts.size(), most_named))));
  finding.headline =
      fmt::format("Slow processor on {}{}: the same work takes longer on {}", joined(named, ", "),
                  hosts.size() > most_named ? " and others" : "", named_ranges("rank", finding.ranks));
  finding.detail = fmt::format(
      "Rank {} computes for {}, and the median rank for {}. {}", evidence.ranks[slowest].rank,
      seconds(work[slowest]), seconds(median_of(work)),
      has_slow_clock ? fmt::format("Its core ran at {:.0f}% of the others' speed.", 100 / ratios[slowest])
                     : "All ranks of its node are slow, in each of the main functions, and no others are.");
  finding.remedy = fmt::format(
      "Run elsewhere (sbatch --exclude={}), or have the cooling, power cap and frequency governor there "
      "checked.",
      joined(named, ","));
  findings.push_back(std::move(finding));
}

}  // namespace sonde::viewer
