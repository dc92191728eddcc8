#include "viewer-cli/model/spread.hpp"

#include <algorithm>
#include <cmath>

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

}  // namespace

std::string_view grouping_name(Grouping grouping) {
  return grouping == Grouping::rank ? "rank" : grouping == Grouping::thread ? "thread" : "node";
}

Grouping natural_grouping(const Analysis& analysis) {
  const std::vector<const Thread*>& threads = analysis.threads();
  return threads.size() > 1 && threads.front()->rank == threads.back()->rank ? Grouping::thread
                                                                             : Grouping::rank;
}

std::string Spread::label(const RunFacts& run, std::size_t member) const {
  const Thread& thread = *members[member].first;
  if (grouping == Grouping::thread) return run.label(thread);
  return grouping == Grouping::rank ? "rank " + std::to_string(thread.rank) : run.hosts[thread.host];
}

Spread spread_of(const Analysis& analysis, const std::vector<double>& values, Grouping grouping) {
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
  const auto count = static_cast<double>(members.size());
  spread.mean = spread.sum / count;
  double squares = 0;
  for (const Member& member : members) squares += (member.value - spread.mean) * (member.value - spread.mean);
  spread.deviation = std::sqrt(squares / count);
  spread.least = std::ranges::min_element(members, {}, &Member::value) - members.begin();
  spread.most = std::ranges::max_element(members, {}, &Member::value) - members.begin();
  return spread;
}

}  // namespace sonde::viewer
