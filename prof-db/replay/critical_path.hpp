// The chain of work that sets a window's length: walk back from its end, and at each wait change to the rank
// that ended it.
//
// The walk starts from the rank that waited least. Where ranks talk only to neighbours, a delay takes more
// steps to spread than a window has, and a walk from any other rank would never reach its cause.
#pragma once

#include <cstdint>
#include <vector>

#include "prof-db/replay/waits.hpp"

namespace sonde::prof::replay {

struct Leg {
  std::uint32_t slice = 0;
  std::uint32_t lane = 0;
  Span span;
};

// By slice and lane, and then in order of time.
std::vector<Leg> find_critical_path(std::span<const Slice> slices, const Waits& waits, Span window);

// The share of each lane in its rank. Lanes that run side by side are not added up, and one that makes few of
// the calls has none: it mostly waits for the other threads, in ways that no call shows.
std::vector<double> lane_shares(const Slice& slice);

}  // namespace sonde::prof::replay
