#pragma once

// How far a profile can be believed.

#include <optional>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/model/unsampled.hpp"

namespace sonde::viewer {

struct Trust {
  SampleCounts counts;
  std::optional<double> whole_share;  // of the stacks, or without counts of the cost
  std::optional<double> sampled_seconds;
  std::optional<double> kernel_seconds;  // the program's CPU time while sampling was on
  Unsampled unsampled;
  double wall_seconds = 0;
  double longest_gap = 0;   // after the last update of a process whose end was not seen; 0 if unknown
  bool only_waits = false;  // it has next to no time on a CPU, and so needs no samples there
  Numbers ended_early, ended_unseen, absent, skipped;  // ranks

  // Sentences. Warnings change what the numbers mean, and remarks do not.
  std::vector<std::string> warnings;
  std::vector<std::string> remarks;
  std::string coverage;  // the sampled time beside the kernel's
};

Trust assess(const Analysis& analysis);

// The runtime's and the builder's notes, each said once with the ranks that it came from.
std::vector<std::string> collected_notes(const RunFacts& run);

}  // namespace sonde::viewer
