#include "viewer-cli/topics/hangs/groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace sonde::viewer::hangs {
namespace {

// The time since which it has been in the user's innermost function, or else at this very place.
double arrival_of(const Diagnosis& job, const ThreadPlace& place) {
  const CallTree& tree = job.tree();
  const Node call = tree[job.frames().own_function(place.node)].parent;
  const bool is_on_path =
      place.stay != root_node && place.stay <= place.node && place.node < tree[place.stay].end;
  return is_on_path && place.stay >= call ? std::min(place.since, place.stay_since) : place.since;
}

void sort_and_merge(Numbers& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
}

auto group_key(const Diagnosis& job, const Sighting& sighting) {
  const ProcessState& process = job.process_of(*sighting.place);
  const Operation* operation = sighting.operation();
  const bool has_ended = sighting.doing == Doing::died || sighting.doing == Doing::ended;
  const bool is_moving = sighting.doing == Doing::running;
  const Node node = process.fate == Fate::finished ? root_node
                    : is_moving                    ? job.frames().own_function(sighting.node)
                                                   : job.frames().own_line(sighting.node);
  const bool names_callee = !has_ended && (!is_moving || node == root_node);
  return std::tuple(
      sighting.doing, node, names_callee ? job.frames().callee(sighting.node) : SiteId::root,
      sighting.seconds >= least_stuck_seconds, process.is_rank(),
      sighting.doing == Doing::blocked ? sighting.place->part : schema::TimePart::cpu,
      has_ended ? std::pair(process.fate, process.code) : std::pair(Fate::unfinished, std::int64_t{0}),
      operation == nullptr                     ? std::pair(Awaited::send, any)
      : operation->kind == Awaited::collective ? std::pair(operation->kind, operation->tag)
                                               : std::pair(operation->kind, any));
}

}  // namespace

Sighting sighting_of(const Diagnosis& job, const ThreadPlace& place) {
  const ProcessState& process = job.process_of(place);
  const auto is_own = [&](Node node) { return job.frames().own_frame(node) != root_node; };
  if (process.dying == &place && process.fate != Fate::stopped)
    return {&place, Doing::died,
            is_own(process.death) || place.node == root_node ? process.death : place.node};
  if (process.has_exited() || place.state == ThreadState::ended) return {&place, Doing::ended, place.node};
  for (const OpenCall& call : place.calls) {
    if (!call.waits() && call.state != CallState::finalizing) continue;
    return {&place, call.state == CallState::polling ? Doing::polling : Doing::in_call, call.node,
            std::max(call.until - call.since, 0.0), &call};
  }
  if (place.node == root_node)
    return {&place, Doing::unseen, process.dying == &place ? process.death : root_node};
  // A wait that has not lasted may be one of many, in a loop that sleeps.
  const bool is_blocked = place.state != ThreadState::running;
  const bool has_lasted = is_blocked && process.until - place.since >= least_stuck_seconds / 2;
  return {&place, is_blocked ? Doing::blocked : Doing::running, place.node,
          std::max(process.until - (has_lasted ? place.since : arrival_of(job, place)), 0.0)};
}

std::vector<Group> group_threads(const Diagnosis& job, const Places& places) {
  std::map<decltype(group_key(job, Sighting())), std::size_t> positions;
  std::vector<Group> groups;
  for (const ThreadPlace* place : places) {
    const Sighting sighting = sighting_of(job, *place);
    const auto [position, is_new] = positions.try_emplace(group_key(job, sighting), groups.size());
    if (is_new) groups.push_back({.shortest = sighting.seconds});
    Group& group = groups[position->second];
    group.members.push_back(sighting);
    group.ranks.push_back(place->thread->rank);
    group.thread_numbers.push_back(place->thread->number);
    group.shortest = std::min(group.shortest, sighting.seconds);
    group.longest = std::max(group.longest, sighting.seconds);
  }
  for (Group& group : groups) {
    sort_and_merge(group.ranks);
    sort_and_merge(group.thread_numbers);
    std::ranges::stable_sort(group.members, {}, [](const Sighting& member) { return member.place->thread; });
  }
  std::ranges::stable_sort(groups, {}, [](const Group& group) {
    return std::tuple(group.ranks.size(), group.members.size(), group.longest < least_stuck_seconds,
                      group.first().place->thread);
  });
  return groups;
}

}  // namespace sonde::viewer::hangs
