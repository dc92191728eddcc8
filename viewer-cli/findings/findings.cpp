#include "viewer-cli/findings/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "viewer-cli/findings/evidence.hpp"
#include "viewer-cli/model/hotspots.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

constexpr std::array finders{find_hot_code,     find_imbalance,    find_communication,
                             find_idle_threads, find_mpi_problems, find_openmp_imbalance};

// A rank that was killed early has less of everything, which is no imbalance.
std::set<std::uint32_t> ranks_to_ignore(const RunFacts& run) {
  std::set<std::uint32_t> early;
  bool some_finished = false;
  for (const Process& process : run.processes) {
    if (process.ended_early()) early.insert(process.rank);
    some_finished = some_finished || (!process.is_child && process.ending == "exit");
  }
  return some_finished ? early : std::set<std::uint32_t>();
}

// A clock that counts cycles is scaled by the CPU time that the kernel counted. 0 if that is not known.
double seconds_per_unit(const Metric& clock, const RunFacts& run) {
  if (clock.unit == Unit::seconds) return 1;
  double kernel = 0;
  for (const Process& process : run.processes) {
    if (!process.skipped) kernel += process.cpu_seconds() - process.paused_cpu_seconds;
  }
  return share_of(kernel, clock.total);
}

Evidence gather_evidence(const Analysis& analysis) {
  Evidence evidence{.analysis = analysis,
                    .seconds_per_unit = seconds_per_unit(analysis.metric(), analysis.run())};
  const Extent whole = analysis.tree().whole();
  const auto spent = [&](Activity activity) {
    return evidence.seconds_by_thread(analysis.activities().part(whole.added, activity));
  };
  const std::vector<double> total = evidence.seconds_by_thread(whole), computing = spent(Activity::computing),
                            in_mpi = spent(Activity::in_mpi), in_openmp = spent(Activity::in_openmp);
  const std::set<std::uint32_t> ignored = ranks_to_ignore(analysis.run());
  for (std::size_t index = 0; index < total.size(); ++index) {
    const Thread* thread = analysis.threads()[index];
    if (thread->is_stream || ignored.contains(thread->rank)) continue;
    if (evidence.ranks.empty() || evidence.ranks.back().rank != thread->rank)
      evidence.ranks.push_back({thread->rank});
    evidence.ranks.back().threads.push_back(
        {thread, index, total[index], computing[index], in_mpi[index], in_openmp[index]});
  }
  for (RankTimes& rank : evidence.ranks) {
    double sum = 0, samples = 0;
    for (const ThreadTimes& times : rank.threads) {
      rank.elapsed = std::max(rank.elapsed, times.total);
      rank.busiest = std::max(rank.busiest, times.computing);
      sum += times.total;
      samples += static_cast<double>(times.thread->counts.samples);
    }
    // A rank that waited for its core took fewer and heavier samples.
    rank.sample =
        std::max(analysis.metric().sample_weight * evidence.seconds_per_unit, share_of(sum, samples));
    evidence.elapsed = std::max(evidence.elapsed, rank.elapsed);
  }
  return evidence;
}

// The time of a rank's slowest thread, averaged over the ranks.
double elapsed_in(const Evidence& evidence, const Hotspot& spot) {
  const auto ranks = static_cast<double>(evidence.ranks.size());
  if (evidence.ranks.size() == evidence.analysis.threads().size())
    return spot.cost * evidence.seconds_per_unit / ranks;
  const std::vector<double> times = evidence.seconds_by_thread(spot.extent);
  double sum = 0;
  for (const RankTimes& rank : evidence.ranks) sum += rank.longest_of(times);
  return sum / ranks;
}

std::vector<Finding> find_lost_time(const Evidence& evidence) {
  std::vector<Finding> findings;
  if (evidence.elapsed > 0) {
    for (const auto find : finders) find(evidence, findings);
  }
  find_gpu_problems(evidence.analysis, findings);
  std::erase_if(findings,
                [&](const Finding& finding) { return !(finding.seconds >= evidence.least_saving()); });
  std::ranges::stable_sort(findings, std::greater(), &Finding::seconds);
  return findings;
}

}  // namespace

double RankTimes::longest_of(std::span<const double> times) const {
  double longest = 0;
  for (const ThreadTimes& thread : threads) longest = std::max(longest, times[thread.index]);
  return longest;
}

std::vector<double> Evidence::seconds_by_thread(const Extent& extent) const {
  std::vector<double> times = analysis.by_thread(extent, analysis.primary());
  for (double& time : times) time *= seconds_per_unit;
  return times;
}

std::string named_with_place(const Site& site) { return with_place(site.short_name(), site.location()); }

void find_hot_code(const Evidence& evidence, std::vector<Finding>& findings) {
  const Analysis& analysis = evidence.analysis;
  const CallTree& tree = analysis.tree();
  for (const Hotspot& spot : hot_code(analysis, 8)) {
    const double share = share_of(spot.cost, analysis.total());
    if (share < 0.05 || spot.cost < 10 * analysis.metric().sample_weight) break;
    const Site& site = tree.site(spot.site);
    const bool is_loop = site.kind == Kind::loop;
    const Node function = function_around(tree, spot.example);
    const double elapsed = elapsed_in(evidence, spot);
    findings.push_back(
        {.kind = is_loop ? "hot_loop" : "hot_function",
         .seconds = elapsed / 2,
         .headline = is_loop ? fmt::format("Hot loop in {} ({})", tree.site_at(function).short_name(),
                                           site.exact_location())
                             : "Hot function " + named_with_place(site),
         .detail = fmt::format("{} of the time, {}{}; the saving is at twice the speed.", percent(share),
                               seconds(elapsed), evidence.ranks.size() > 1 ? " a rank" : ""),
         .site = spot.site,
         .function = tree[function].site});
  }
}

std::optional<std::size_t> clock_for_findings(const Analysis& analysis) {
  const auto tells_seconds = [&](std::size_t index) {
    const Metric& metric = analysis.experiment().metrics[index];
    return metric.is_clock() && metric.total > 0 && seconds_per_unit(metric, analysis.run()) > 0;
  };
  if (tells_seconds(analysis.primary())) return analysis.primary();
  const std::optional<std::size_t> usual = analysis.experiment().clock_metric();
  return usual && tells_seconds(*usual) ? usual : std::nullopt;
}

std::vector<Finding> find_problems(const Analysis& analysis) {
  const std::optional<std::size_t> clock = clock_for_findings(analysis);
  const std::size_t metric = clock.value_or(analysis.primary());
  const Settings& settings = analysis.settings();
  std::optional<Analysis> remade;
  if (settings.prunes() || analysis.primary() != metric) {
    remade.emplace(analysis.shared_experiment(),
                   Settings{.metrics = {analysis.experiment().metrics[metric].name},
                            .ranks = settings.ranks,
                            .threads = settings.threads,
                            .processes = settings.processes});
  }
  const Analysis& whole = remade ? *remade : analysis;
  std::vector<Finding> findings = find_lost_time(clock ? gather_evidence(whole) : Evidence{whole});
  find_memory_peaks(whole, findings);
  return findings;
}

}  // namespace sonde::viewer
