#pragma once

// OpenMP's parallel regions, and how their threads shared the work.

#include "common/schema/openmp.hpp"
#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// One rank's threads in one region. Amounts are in the analysis's metric.
struct TeamWork {
  std::uint32_t rank = 0;
  std::vector<double> work;            // one for each member
  std::vector<const Thread*> members;  // those that were sampled, which come first
};

struct ParallelRegion {
  CallSite site;
  double count = 0;
  double team_size = 0;  // the largest
  bool holds_others = false;
  double work = 0;
  double in_runtime = 0;  // barriers, locks and overhead
  std::vector<TeamWork> teams;
  std::vector<Node> tops;  // of all that it runs
};

bool has_openmp(const Experiment& experiment);

// Where threads wait for each other's work, at barriers or for tasks.
Extent barriers_in(const CallTree& tree, const std::vector<Node>& tops);

// The costliest first.
std::vector<ParallelRegion> read_parallel_regions(const Analysis& analysis, std::size_t most);

}  // namespace sonde::viewer
