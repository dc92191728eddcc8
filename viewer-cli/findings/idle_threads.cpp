// Threads with nothing to do. A team is the threads of one process that take part in its work. Code that only
// a team's main thread runs is a serial phase, as far as the others were idle for that long. What is uneven
// in the rest of the work is reported as idle threads.

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/findings/evidence.hpp"
#include "viewer-cli/findings/figures.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind serial_thread{.name = "serial", .moves_work = true};
constexpr FindingKind idle_threads{
    .name = "idle_threads", .symptom = Symptom::idle_threads, .moves_work = true};

constexpr double least_part = 0.02;  // of the busiest thread's work, for a thread to count as taking part
constexpr double least_thread_excess = 0.1;  // of the mean

struct Team {
  const RankTimes* rank = nullptr;
  std::vector<const ThreadTimes*> members;  // the main thread first
  bool leads_only = false;                  // the main thread has no share of the others' work
  double serial = 0;
  Excess uneven;

  double size() const { return static_cast<double>(members.size()); }
};

std::optional<Team> team_of(const RankTimes& rank) {
  const Thread& busiest = *std::ranges::max_element(rank.threads, {}, &ThreadTimes::computing)->thread;
  Team team{&rank};
  for (const ThreadTimes& times : rank.threads) {
    // Libraries have helper threads, which were never meant to compute.
    if (times.serves_library) continue;
    const bool takes_part =
        times.thread->number == 0 || times.in_openmp > 0 || times.computing >= least_part * rank.busiest;
    if (times.thread->process == busiest.process && takes_part) team.members.push_back(&times);
  }
  return team.members.size() > 1 && team.members.front()->thread->number == 0 ? std::optional(team)
                                                                              : std::nullopt;
}

struct SerialCode {
  Extent extent;
  SiteId costliest = SiteId::root;
};

// The functions that compute on main threads, and that no other member of a team was ever seen in.
SerialCode serial_code(const Evidence& evidence, const std::vector<Team>& teams) {
  const Analysis& analysis = evidence.analysis;
  const CallTree& tree = analysis.tree();
  std::vector<const Thread*> mains, workers;
  for (const Team& team : teams) {
    for (const ThreadTimes* member : team.members)
      (member == team.members.front() ? mains : workers).push_back(member->thread);
  }
  const std::vector<double> on_main = own_costs(tree, analysis.inclusive(analysis.primary(), mains));
  const std::vector<double> on_workers = own_costs(tree, analysis.inclusive(analysis.primary(), workers));

  // Library code belongs to the function that called it.
  const Frames& frames = analysis.frames();
  std::vector<SiteId> owners(tree.size());
  std::vector<double> main_costs(tree.sites.size()), worker_costs(tree.sites.size());
  for (Node node = 1; node < tree.size(); ++node) {
    if (analysis.activities()[node] != Activity::computing) continue;
    owners[node] = tree[frames.own_function(node)].site;
    main_costs[index_of(owners[node])] += on_main[node];
    worker_costs[index_of(owners[node])] += on_workers[node];
  }
  const auto is_serial = [&](SiteId site) {
    return site != SiteId::root && worker_costs[index_of(site)] == 0;
  };
  SerialCode code;
  double most = 0;
  for (Node node = 1; node < tree.size(); ++node) {
    const bool inside = is_serial(owners[node]);
    if (inside != is_serial(owners[tree[node].parent]))
      (inside ? code.extent.added : code.extent.removed).push_back(node);
    if (inside && main_costs[index_of(owners[node])] > most) {
      code.costliest = owners[node];
      most = main_costs[index_of(code.costliest)];
    }
  }
  return code;
}

// How long the main thread ran with the workers idle, at most. Under a CPU clock, a main thread that sleeps
// while they work hides that time, so the process's wall time counts too.
double idle_time(const RunFacts& run, const Team& team) {
  const ThreadTimes& main = *team.members.front();
  double busiest = 0;
  for (const ThreadTimes* worker : std::span(team.members).subspan(1))
    busiest = std::max(busiest, worker->computing);
  const double wall = main.thread->process ? run.processes[*main.thread->process].wall_seconds : 0;
  return std::max(std::max(team.rank->elapsed, wall) - busiest, 0.0);
}

void report_serial(const Evidence& evidence, const std::vector<Team>& teams, SiteId site,
                   std::vector<Finding>& findings) {
  double serial = 0, saving = 0, sample = 0;
  for (const Team& team : teams) {
    serial += team.serial;
    saving += team.serial * (1 - 1 / (team.size() - (team.leads_only ? 1 : 0)));
    sample = std::max(sample, team.rank->sample);
  }
  if (site == SiteId::root || serial < least_samples * sample) return;
  const auto ranks = static_cast<double>(evidence.ranks.size());
  findings.push_back({.kind = serial_thread,
                      .seconds = saving / ranks,
                      .headline = "Serial phase: only the main thread runs " +
                                  named_with_place(evidence.analysis.tree().site(site)),
                      .detail = fmt::format(
                          "{} idle for {} in this and other serial code.",
                          counted(teams.front().members.size() - 1, "other thread is", "other threads are"),
                          seconds(serial / static_cast<double>(teams.size()))),
                      .remedy = "Share its work among the threads, or run it beside theirs.",
                      .site = site,
                      .function = site});
}

// Where the slowest thread of a team computes most beyond the team's mean.
SiteId uneven_function(const Analysis& analysis, const Team& team, SiteId serial) {
  const CallTree& tree = analysis.tree();
  std::vector<const Thread*> all;
  all.reserve(team.members.size());
  for (const ThreadTimes* member : team.members) all.push_back(member->thread);
  const std::vector<double> of_all = own_costs(tree, analysis.inclusive(analysis.primary(), all));
  const std::vector<double> of_slowest =
      own_costs(tree, analysis.inclusive(analysis.primary(), {&all[team.uneven.slow.front()], 1}));
  std::vector<double> excess(tree.sites.size());
  for (Node node = 1; node < tree.size(); ++node) {
    if (analysis.activities()[node] != Activity::computing || of_all[node] == 0) continue;
    const SiteId function = tree[analysis.frames().own_function(node)].site;
    if (function != serial && function != SiteId::root)
      excess[index_of(function)] += of_slowest[node] - of_all[node] / team.size();
  }
  return id_at<SiteId>(std::ranges::max_element(excess) - excess.begin());
}

void report_uneven(const Evidence& evidence, const std::vector<Team>& teams, SiteId serial,
                   std::vector<Finding>& findings) {
  Finding finding{.kind = idle_threads};
  for (const Team& team : teams) {
    if (team.uneven.seconds < least_thread_excess * team.uneven.mean || team.uneven.seconds == 0) continue;
    finding.seconds += team.uneven.seconds / static_cast<double>(evidence.ranks.size());
    finding.ranks.push_back(team.rank->rank);
  }
  if (finding.seconds < evidence.least_saving()) return;
  const Team& worst =
      *std::ranges::max_element(teams, {}, [](const Team& team) { return team.uneven.seconds; });
  finding.site = finding.function = uneven_function(evidence.analysis, worst, serial);
  finding.headline =
      "Idle threads: uneven work in " + named_with_place(evidence.analysis.tree().site(finding.site));
  finding.detail = fmt::format("Thread {} of rank {} computes for {}; the mean of its {} is {}.",
                               worst.members[worst.uneven.slow.front()]->thread->number, worst.rank->rank,
                               seconds(worst.uneven.mean + worst.uneven.seconds),
                               counted(worst.members.size() - (worst.leads_only ? 1 : 0), "thread"),
                               seconds(worst.uneven.mean));
  finding.remedy = "Hand out the work in smaller pieces, each to the next thread that is free.";
  findings.push_back(std::move(finding));
}

std::vector<Team> teams_of(const Evidence& evidence) {
  std::vector<Team> teams;
  for (const RankTimes& rank : evidence.ranks) {
    if (auto team = team_of(rank)) teams.push_back(std::move(*team));
  }
  return teams;
}

// Gives each team its serial time.
SerialCode weigh_serial_code(const Evidence& evidence, std::vector<Team>& teams) {
  SerialCode code = serial_code(evidence, teams);
  const std::vector<double> serial = evidence.seconds_by_thread(code.extent);
  for (Team& team : teams)
    team.serial = std::min(serial[team.members.front()->index], idle_time(evidence.analysis.run(), team));
  return code;
}

}  // namespace

double idle_beside_serial_code(const Evidence& evidence) {
  std::vector<Team> teams = teams_of(evidence);
  if (teams.empty()) return 0;
  weigh_serial_code(evidence, teams);
  double sum = 0;
  for (const Team& team : teams) sum += team.serial;
  return sum / static_cast<double>(teams.size());
}

void find_idle_threads(const Evidence& evidence, std::vector<Finding>& findings) {
  std::vector<Team> teams = teams_of(evidence);
  if (teams.empty()) return;
  const SerialCode code = weigh_serial_code(evidence, teams);
  for (Team& team : teams) {
    const ThreadTimes& main = *team.members.front();
    std::vector<double> shared{main.computing - team.serial};
    for (const ThreadTimes* worker : std::span(team.members).subspan(1)) shared.push_back(worker->computing);
    if (shared.front() < least_part * team.rank->busiest && main.in_openmp == 0) {
      shared.erase(shared.begin());
      team.leads_only = true;
    }
    team.uneven = excess_beyond_chance(shared, team.rank->sample, teams.size());
    for (std::size_t& member : team.uneven.slow) member += team.leads_only ? 1 : 0;
  }
  report_serial(evidence, teams, code.costliest, findings);
  report_uneven(evidence, teams, code.costliest, findings);
}

}  // namespace sonde::viewer
