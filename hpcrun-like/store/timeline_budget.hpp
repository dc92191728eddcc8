// How many bytes a run's time axis gets, with the headers of its blocks. A point takes 4 and a reading 48.
// Where there are many ranks, threads or children, their number makes up for fewer points in each, and the
// database is built sooner.
#pragma once

#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {

// For a process's `number`th timeline.
inline std::uint32_t timeline_budget(std::uint32_t number) {
  constexpr std::uint32_t few_ranks = 64, many_ranks = 1024, few_timelines = 8;
  if (configuration.rank_count > many_ranks) return 1 << 10;
  return configuration.rank_count <= few_ranks && !process.is_child && number < few_timelines ? 16 << 10
                                                                                              : 4 << 10;
}

// Other ranks' readings do not make up for those of the one whose memory grows.
inline std::uint32_t readings_budget() { return std::max(timeline_budget(0), 2U << 10); }

}  // namespace sonde::runtime
