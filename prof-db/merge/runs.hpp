// Which processes were started together.
//
// Launchers reuse the names of jobs, and some give none, so a name may stand for several launches. As a rule
// each rank took part in all of them, and its nth start belongs to the nth launch, whatever the nodes' clocks
// say. Where a launch has reached only some of its ranks that rule fails, and the times decide.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "prof-db/merge/plan.hpp"

namespace sonde::prof {

// One rank's part in one launch, with all its processes.
struct RankStart {
  std::uint32_t rank = 0;
  std::uint64_t order = 0;  // among the starts of this rank
  std::uint64_t start_ns = UINT64_MAX;
  std::uint64_t end_ns = 0;
  std::size_t launch = 0;  // the result; they count from 0

  void include(const Survey& process);
};

// All of `starts` have one job's name. Their order changes.
void number_launches(std::span<RankStart*> starts);

// One of the launches that lie between `sonde run` and a process.
struct InnerLaunch {
  bool is_spawned = false;
  std::uint32_t parent_rank = 0;
  std::string name;
  std::string pid;

  auto operator<=>(const InnerLaunch&) const = default;
};

// Outermost first.
std::vector<InnerLaunch> inner_launches(const Survey& process);

// Gives the processes of one run the same `run`. A world that was spawned with a `sonde run` of its own joins
// the run that spawned it.
void identify_runs(std::vector<Candidate>& candidates);

}  // namespace sonde::prof
