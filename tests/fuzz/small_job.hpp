// What the targets `job` and `tables` share: a job with rows in every table, and a look at every view.
#pragma once

#include <filesystem>
#include <string>

#include "tests/prof-db/large_job.hpp"

namespace sonde::fuzz {

// The fewest ranks of which a sample is drawn.
inline constexpr std::uint32_t job_ranks = 11;

// With NCCL's kernels, those are replayed in place of MPI's calls.
std::string rank_file(std::uint32_t rank, testing::LargeJob::Fault fault, bool with_nccl = false);
void save_rank(const std::filesystem::path& job, std::uint32_t rank, std::string_view file);

void build_job(const std::filesystem::path& job, const std::filesystem::path& database, bool as_sample);
// Of a sample, only the summary.
void write_views(const std::filesystem::path& database);

}  // namespace sonde::fuzz
