#include "prof-db/replay/critical_path.hpp"

#include <algorithm>

namespace sonde::prof::replay {
namespace {

constexpr double few_calls = 0.1;  // of those of a rank's busiest lane

// It ends where the lane last worked. The best has worked latest, and then longest.
Leg best_start(std::span<const Slice> slices, const Waits& waits, Span window) {
  Leg best;
  std::pair<std::uint64_t, std::uint64_t> best_merit;
  for (std::uint32_t index = 0; index < slices.size(); ++index) {
    const Slice& slice = slices[index];
    const std::vector<double> shares = lane_shares(slice);
    for (std::uint32_t number = 0; number < slice.lanes.size(); ++number) {
      const Lane& lane = slice.lanes[number];
      const Span life = common_part(lane.life, window);
      if (shares[number] == 0 || life.length_ns() == 0) continue;
      std::pair merit(life.to_ns, life.length_ns());
      for (std::uint32_t call = lane.first_call; call < lane.end_call; ++call) {
        const Span wait =
            common_part({slice.calls[call].entry_ns, waits.by_slice[index][call].until_ns}, life);
        merit.second -= wait.length_ns();
        if (wait.length_ns() > 0 && wait.to_ns == window.to_ns) merit.first = wait.from_ns;
      }
      if (merit <= best_merit) continue;
      best_merit = merit;
      best = {index, number, life};
    }
  }
  return best;
}

}  // namespace

std::vector<double> lane_shares(const Slice& slice) {
  const auto calls_of = [](const Lane& lane) { return lane.end_call - lane.first_call; };
  const double least = few_calls * calls_of(std::ranges::max(slice.lanes, {}, calls_of));
  const auto count =
      std::ranges::count_if(slice.lanes, [&](const Lane& lane) { return calls_of(lane) >= least; });
  std::vector<double> shares;
  shares.reserve(slice.lanes.size());
  for (const Lane& lane : slice.lanes)
    shares.push_back(calls_of(lane) >= least ? 1 / static_cast<double>(count) : 0);
  return shares;
}

std::vector<Leg> find_critical_path(std::span<const Slice> slices, const Waits& waits, Span window) {
  // No call is passed twice, so the walk ends even if wrong clocks make ranks wait for each other.
  std::vector<std::vector<std::uint32_t>> unseen(slices.size());
  for (std::size_t index = 0; index < slices.size(); ++index) {
    for (const Lane& lane : slices[index].lanes) unseen[index].push_back(lane.end_call);
  }
  std::vector<Leg> path;
  for (Leg leg = best_start(slices, waits, window); leg.span.to_ns > window.from_ns;) {
    const Slice& slice = slices[leg.slice];
    const Lane& lane = slice.lanes[leg.lane];
    std::uint32_t& call = unseen[leg.slice][leg.lane];
    const Wait* wait = nullptr;
    while (wait == nullptr && call > lane.first_call) {
      const Wait& next = waits.by_slice[leg.slice][--call];
      if (slice.calls[call].entry_ns < leg.span.to_ns && is_wait(next.part)) wait = &next;
    }
    const std::uint64_t from = wait != nullptr ? std::min(wait->until_ns, leg.span.to_ns) : 0;
    leg.span = common_part({from, leg.span.to_ns}, common_part(lane.life, window));
    if (leg.span.length_ns() > 0) path.push_back(leg);
    if (wait == nullptr) break;
    leg = wait->slice != nobody ? Leg{wait->slice, wait->lane, {0, from}}
                                : Leg{leg.slice, leg.lane, {0, slice.calls[call].entry_ns}};
  }
  std::ranges::sort(path, {},
                    [](const Leg& leg) { return std::tuple(leg.slice, leg.lane, leg.span.from_ns); });
  return path;
}

}  // namespace sonde::prof::replay
