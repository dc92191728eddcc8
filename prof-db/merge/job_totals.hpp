// The totals of all a job's processes, added up by rank and for the job.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "common/schema/rank_sample.hpp"
#include "prof-db/input/totals.hpp"

namespace sonde::prof {

struct Candidate;

struct RankTotals {
  std::uint32_t rank = 0;
  std::span<const Candidate* const> processes;  // its real program first
  bool has_mpi = false;
  double application_seconds = 0, mpi_seconds = 0, cpu_seconds = 0;

  const ProcessTotals& lead() const;
  // What the other ranks may have to wait for.
  double work() const { return has_mpi ? application_seconds - mpi_seconds : cpu_seconds; }
  // Of the metric whose name has this hash.
  double amount_of(std::uint64_t metric) const;
};

struct JobTotals {
  schema::sample::JobRow job;
  std::map<std::uint64_t, MetricTotal> metrics;  // by the hashes of their names
  std::vector<schema::sample::FateRow> fates;
};

// The processes are in order of rank. A rank with no profile, such as a skipped one, has no entry.
std::vector<RankTotals> add_up_ranks(std::span<const Candidate* const> processes);

JobTotals add_up_job(std::span<const Candidate* const> processes, std::span<const RankTotals> ranks);

}  // namespace sonde::prof
