#include "viewer-cli/model/spread.hpp"

#include <algorithm>
#include <cmath>

#include "viewer-cli/model/rank_sample.hpp"

namespace sonde::viewer {
namespace {

// GPU streams have no CPU time, and would only drag its minimum and mean down.
bool streams_take_part(const Analysis& analysis, const std::vector<double>& values) {
  const std::vector<const Thread*>& threads = analysis.threads();
  for (std::size_t index = 0; index < threads.size(); ++index) {
    if (threads[index]->is_stream && values[index] != 0) return true;
  }
  return false;
}

void mark_bystanders(const Analysis& analysis, std::size_t metric, std::vector<Member>& members) {
  constexpr double small_share = 0.1;
  const std::optional<TimeMetrics>& time = analysis.experiment().time;
  const bool is_off_cpu = time && time->holds_time_off_cpu(metric);
  const auto largest = std::ranges::max_element(members, {}, &Member::value);
  for (Member& member : members) {
    const bool is_aside = analysis.sets_aside(*member.first);
    const bool has_little = member.value <= small_share * largest->value;
    const bool rests = is_aside ? has_little || time->includes(metric)
                                : has_little && member.first->barely_runs && !is_off_cpu;
    member.is_bystander = rests && &member != &*largest;
  }
}

}  // namespace

std::string_view grouping_name(Grouping grouping) {
  return grouping == Grouping::rank ? "rank" : grouping == Grouping::thread ? "thread" : "node";
}

Grouping natural_grouping(const Analysis& analysis) {
  const std::vector<const Thread*>& threads = analysis.threads();
  return threads.size() > 1 && threads.front()->rank == threads.back()->rank ? Grouping::thread
                                                                             : Grouping::rank;
}

bool has_spread(const Analysis& analysis) {
  return analysis.threads().size() - analysis.set_aside().size() > 1;
}

std::string Spread::label(const RunFacts& run, std::size_t member) const {
  const Thread& thread = *members[member].first;
  if (grouping == Grouping::thread) return run.label(thread);
  return grouping == Grouping::rank ? "rank " + std::to_string(thread.rank) : run.hosts[thread.host];
}

Spread spread_of(const Analysis& analysis, const std::vector<double>& values, Grouping grouping,
                 std::size_t metric) {
  Spread spread{.grouping = grouping};
  std::vector<Member>& members = spread.members;
  const bool with_streams = streams_take_part(analysis, values);
  std::vector<std::size_t> by_host(grouping == Grouping::node ? analysis.run().hosts.size() : 0, SIZE_MAX);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Thread* thread = analysis.threads()[index];
    if (thread->is_stream && !with_streams) continue;
    std::size_t member = members.size();
    if (grouping == Grouping::node) member = by_host[thread->host] = std::min(member, by_host[thread->host]);
    if (grouping == Grouping::rank && member > 0 && members.back().first->rank == thread->rank) --member;
    if (member == members.size()) members.push_back({.first = thread});
    ++members[member].threads;
    members[member].value += values[index];
    spread.sum += values[index];
  }
  if (members.empty()) return spread;
  if (grouping == Grouping::thread) mark_bystanders(analysis, metric, members);
  spread.least = spread.most = std::ranges::max_element(members, {}, &Member::value) - members.begin();
  double count = 0;
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (members[index].is_bystander) continue;
    ++count;
    spread.mean += members[index].value;
    if (members[index].value < spread.min()) spread.least = index;
  }
  spread.mean /= count;
  if (const auto job = whole_job(analysis.experiment())) {
    spread.sum = job_sum(analysis, values, metric);
    spread.mean = share_of(spread.sum, static_cast<double>(job->ranks));
  }
  double squares = 0;
  for (const Member& member : members)
    squares += member.is_bystander ? 0 : (member.value - spread.mean) * (member.value - spread.mean);
  spread.deviation = std::sqrt(squares / count);
  return spread;
}

}  // namespace sonde::viewer
