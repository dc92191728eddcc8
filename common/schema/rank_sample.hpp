// A database that holds only some ranks of a large job has these tables in sonde.db. It is made for the
// summary alone, and lives only in the cache. prof-db/merge/rank_sample.hpp says how the ranks are chosen.
#pragma once

#include "common/schema/run.hpp"

namespace sonde::schema::sample {

// Of all the ranks, read or not. The last four are 0 if no MPI calls were measured.
struct JobRow {
  std::uint64_t ranks = 0, nodes = 0, threads = 0, gpu_streams = 0, children = 0;
  double kernel_seconds = 0;  // the program's CPU time while sampling was on
  std::uint64_t samples = 0, whole = 0, guessed = 0, truncated = 0, lost = 0, verified = 0, disagreements = 0;
  double overhead_seconds = 0;  // with the helper's
  double elapsed_seconds = 0, mean_useful_seconds = 0, most_useful_seconds = 0;
  std::uint32_t busiest_rank = 0;
  SONDE_COLUMNS("sample_job", ranks, nodes, threads, gpu_streams, children, kernel_seconds, samples, whole,
                guessed, truncated, lost, verified, disagreements, overhead_seconds, elapsed_seconds,
                mean_useful_seconds, most_useful_seconds, busiest_rank)
};

// Likewise.
struct TotalRow {
  std::string_view metric;
  double total = 0;
  std::uint64_t samples = 0;
  SONDE_COLUMNS("sample_totals", metric, total, samples)
};

// A rank that was read. A typical one stands for many, and any other for itself.
struct RankRow {
  std::uint32_t rank = 0;
  bool is_typical = false;
  bool has_whole_host = false;  // all the ranks of its host were read
  std::uint32_t host_ranks = 0;
  std::uint32_t sharers = 0;  // those of them that began with its binding, itself included
  SONDE_COLUMNS("sample_ranks", rank, is_typical, has_whole_host, host_ranks, sharers)
};

namespace fates {
inline constexpr std::string_view ended_early = "ended_early", ended_unseen = "ended_unseen",
                                  skipped = "skipped", absent = "absent";
}

// Each rank of the job that did not simply end, in order.
struct FateRow {
  std::uint32_t rank = 0;
  std::string_view fate;
  SONDE_COLUMNS("sample_fates", rank, fate)
};

}  // namespace sonde::schema::sample
