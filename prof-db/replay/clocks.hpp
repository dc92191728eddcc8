// The offset and the drift of each host's clock, from the calls themselves.
//
// Ranks leave a barrier or an all-reduce together, so each one compares their clocks. And nothing is received
// before it is sent, so messages in the two directions bound an offset from both sides. The gap between these
// bounds holds two transfers and whatever waiting there was. A receive that waited ended as soon as it could,
// so the truth lies nearer to the bound of the longer receive.
//
// A line through the medians of such comparisons relates two hosts, and the surest lines join all of them.
#pragma once

#include <cstdint>
#include <vector>

#include "prof-db/replay/matching.hpp"

namespace sonde::prof::replay {

// How far a clock is ahead.
struct ClockError {
  std::uint64_t origin_ns = 0;
  double offset_ns = 0;  // at the origin
  double drift = 0;

  std::uint64_t corrected(std::uint64_t time_ns) const;
  std::uint64_t as_measured(std::uint64_t time_ns) const;
};

// One for each slice. A host that never talks to the first keeps its clock.
std::vector<ClockError> find_clock_errors(const Matches& matches);

void correct(const ClockError& error, Slice& slice);

}  // namespace sonde::prof::replay
