// What the list says of one job. Of a job with several runs, it describes the largest.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

inline constexpr double unknown_share = -1;

namespace job_states {
inline constexpr std::string_view finished = "finished", failed = "failed", killed = "killed",
                                  running = "running", unreadable = "unreadable";
}

struct JobSummary {
  std::string name;         // of its folder
  std::uint64_t stamp = 0;  // of its files, when it was summarised
  std::string state;
  std::string program, command;
  std::int64_t start_ns = 0;
  double wall_seconds = 0;
  std::uint64_t runs = 0, ranks = 0, nodes = 0, threads = 0;
  double cores = 0;  // that its ranks were allowed; 0 if unknown
  double efficiency = unknown_share;
  std::string efficiency_kind;
  double core_use = unknown_share;
  std::string finding_kind, finding, remedy;  // an unreadable job has the reason as its finding
  double saving_seconds = 0;
};

// Leaves the name and the stamp empty.
JobSummary summarise_job(const Analysis& analysis);

// For files and pipes. Decoding throws Error.
std::string encode_jobs(const std::vector<JobSummary>& jobs);
std::vector<JobSummary> decode_jobs(std::string_view bytes);

}  // namespace sonde::viewer
