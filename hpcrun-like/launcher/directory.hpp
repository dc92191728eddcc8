// The measurement directory, and this process's place in it.
#pragma once

#include <cstdint>
#include <string>

#include "hpcrun-like/launcher/job.hpp"
#include "hpcrun-like/launcher/options.hpp"

namespace sonde::launcher {

struct Destination {
  std::string directory;  // absolute, since the program may change its own
  std::string rank_directory;
  std::string run;
  bool is_local = false;  // so that frequent writes burden no server
};

// "rank-000012".
std::string rank_name(std::uint32_t rank);

// Whether it is on a disk of this machine's.
bool is_local(const std::string& directory);

// Makes the directories, and takes the next run of this rank in them.
Destination claim_destination(const Options& options, const Job& job);

// Leaves word that this rank is not measured, so that the report does not call it absent.
void record_skipped_rank(const Destination& destination, const Options& options, const Job& job);

}  // namespace sonde::launcher
