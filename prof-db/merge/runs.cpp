#include "prof-db/merge/runs.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "common/text.hpp"

namespace sonde::prof {
namespace {

// Only if every rank has started equally often.
bool number_in_step(std::span<RankStart*> starts) {
  std::ranges::sort(starts, {}, [](const RankStart* start) { return std::pair(start->rank, start->order); });
  std::unordered_map<std::uint32_t, std::size_t> counts;
  for (RankStart* start : starts) start->launch = counts[start->rank]++;
  return std::ranges::all_of(counts,
                             [&](const auto& count) { return count.second == counts.begin()->second; });
}

// Where the launch that begins `starts` ends. A rank that starts again shows that it has ended, somewhere
// since that rank's first start, and the likeliest place is the longest pause.
std::size_t end_of_first_launch(std::span<RankStart*> starts) {
  std::unordered_map<std::uint32_t, std::size_t> seen_at;
  std::vector<std::int64_t> pause_before;
  std::uint64_t busy_until = 0;
  for (const RankStart* start : starts) {
    const auto [earlier, is_new] = seen_at.try_emplace(start->rank, pause_before.size());
    pause_before.push_back(static_cast<std::int64_t>(start->start_ns - busy_until));
    busy_until = std::max({busy_until, start->start_ns, start->end_ns});
    if (is_new) continue;
    const auto first = pause_before.begin() + static_cast<std::ptrdiff_t>(earlier->second) + 1;
    return std::max_element(first, pause_before.end()) - pause_before.begin();
  }
  return starts.size();
}

void number_by_time(std::span<RankStart*> starts) {
  std::ranges::stable_sort(starts, {}, &RankStart::start_ns);
  for (std::size_t launch = 0; !starts.empty(); ++launch) {
    const std::size_t count = end_of_first_launch(starts);
    for (RankStart* start : starts.first(count)) start->launch = launch;
    starts = starts.subspan(count);
  }
}

// `sonde run` names a run JOB#N, where N counts the starts of its own rank.
void renumber_runs(std::span<Candidate*> candidates) {
  using Claim = std::pair<std::uint32_t, std::uint64_t>;
  std::map<std::string, std::map<Claim, RankStart>> jobs;
  std::vector<std::pair<Survey*, const RankStart*>> members;
  for (Candidate* candidate : candidates) {
    Survey& process = candidate->survey;
    const std::size_t mark = process.run.rfind('#');
    const auto number =
        mark != std::string::npos ? parse_unsigned(process.run.substr(mark + 1)) : std::nullopt;
    if (!number) continue;
    const std::vector<InnerLaunch> launches = inner_launches(process);
    const std::uint32_t rank = launches.empty() ? process.rank : launches.front().parent_rank;
    process.run.resize(mark + 1);
    RankStart& start = jobs[process.run].try_emplace({rank, *number}, RankStart{rank, *number}).first->second;
    start.include(process);
    members.emplace_back(&process, &start);
  }
  for (auto& [job, claims] : jobs) {
    std::vector<RankStart*> starts;
    for (auto& [claim, start] : claims) starts.push_back(&start);
    number_launches(starts);
  }
  for (const auto& [process, start] : members) process->run += std::to_string(start->launch + 1);
}

bool is_spawned_run(const Survey& process) { return process.run.starts_with("spawned"); }

// Nothing names the parent, so it is taken to be the last run that began earlier.
void adopt_spawned_runs(std::span<Candidate*> candidates) {
  std::map<std::uint64_t, std::string> parents;
  for (const Candidate* candidate : candidates) {
    const Survey& process = candidate->survey;
    if (!is_spawned_run(process) && !process.is_child) parents[process.start_ns] = process.run;
  }
  for (Candidate* candidate : candidates) {
    if (parents.empty() || !is_spawned_run(candidate->survey)) continue;
    const auto later = parents.upper_bound(candidate->survey.start_ns);
    candidate->survey.run = (later == parents.begin() ? later : std::prev(later))->second;
  }
}

}  // namespace

void RankStart::include(const Survey& process) {
  start_ns = std::min(start_ns, process.start_ns);
  // A child may stay behind as a daemon.
  end_ns = std::max(end_ns, process.is_child ? 0 : process.end_ns);
}

void number_launches(std::span<RankStart*> starts) {
  if (!number_in_step(starts)) number_by_time(starts);
}

std::vector<InnerLaunch> inner_launches(const Survey& process) {
  std::vector<InnerLaunch> launches;
  if (process.launches.empty()) return launches;
  for (const std::string& text : split(process.launches, ' ')) {
    const std::vector<std::string> parts = split(text, ',');
    if (parts.size() < 4) continue;
    const auto parent_rank = static_cast<std::uint32_t>(parse_unsigned(parts[1]).value_or(0));
    launches.push_back({parts[0] == "spawned", parent_rank, parts[2], parts[3]});
  }
  return launches;
}

void identify_runs(std::vector<Candidate>& candidates) {
  std::map<std::uint32_t, std::vector<Candidate*>> by_input;
  for (Candidate& candidate : candidates) by_input[candidate.file.input].push_back(&candidate);
  for (auto& [input, members] : by_input) {
    renumber_runs(members);
    adopt_spawned_runs(members);
  }
}

}  // namespace sonde::prof
