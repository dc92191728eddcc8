#pragma once

// How far a profile can be believed.

#include <optional>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/text/data.hpp"

namespace sonde::viewer {

struct Trust {
  SampleCounts counts;
  std::optional<double> whole_share;  // of the stacks, or without counts of the cost
  std::optional<double> sampled_seconds;
  std::optional<double> kernel_seconds;  // CPU time while sampling was on
  double wall_seconds = 0;
  Numbers ended_early, absent, skipped;  // ranks

  // Sentences. Warnings change what the numbers mean, and remarks do not.
  std::vector<std::string> warnings;
  std::vector<std::string> remarks;
  std::string coverage;  // the sampled time beside the kernel's
};

Trust assess(const Analysis& analysis);

// The runtime's and the builder's notes, each said once with the ranks that it came from.
std::vector<std::string> collected_notes(const RunFacts& run);

void write_trust(const Analysis& analysis, const Trust& trust, DataWriter& data);

}  // namespace sonde::viewer
