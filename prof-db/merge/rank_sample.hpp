// The ranks that the summary of a large job reads in full. The totals of all ranks choose them.
//
// The typical ranks lie at even steps in the order of their work, so they have the job's distribution, and no
// grid of ranks can fall in step with them. To those come the ranks that a sample would miss:
//
// - the extremes of each total, and more of them where they lie far beyond the typical ranks';
// - those that have ended, or wait, in a way that few others do, and the ranks that they exchange with;
// - as much of a suspect's node as tells whether the node is to blame.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "prof-db/merge/job_totals.hpp"

namespace sonde::prof {

// A smaller job is read whole.
constexpr bool is_worth_sampling(std::size_t ranks, std::size_t typical) {
  return typical > 0 && ranks > 10 * typical;
}

struct RankSample {
  JobTotals totals;
  std::vector<schema::sample::RankRow> ranks;  // in order
};

// The processes are in order of rank. Nothing if the job is small.
std::optional<RankSample> sample_ranks(std::span<const Candidate* const> processes, std::size_t typical);

}  // namespace sonde::prof
