// Which files go into a database, in which order, and which member of the team reads each.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "prof-db/job.hpp"
#include "prof-db/merge/rank_sample.hpp"

namespace sonde::prof {

// Where a process stands in a run that holds launches of its own: see launches.hpp.
struct RankPlacement {
  bool applies = false;
  bool is_child = false;  // though it was measured as a rank: a job script, say
  std::uint32_t rank = 0;
  std::uint32_t first_rank = 0;  // what rank 0 of its world has become
};

struct PlannedFile {
  std::uint32_t input = 0;
  std::string path;
  RankPlacement placement;
  std::vector<std::string> notes;
  std::uint64_t unmeasured_children_ns = 0;

  static auto fields(auto& self) {
    return std::tie(self.input, self.path, self.placement, self.notes, self.unmeasured_children_ns);
  }
};

struct Candidate {
  PlannedFile file;
  Survey survey;
  std::string failure;
  ProcessTotals totals;  // only for a sample of ranks, so no other member needs them

  static auto fields(auto& self) { return std::tie(self.file, self.survey, self.failure); }
};

struct Plan {
  std::vector<PlannedFile> files;  // this member's; the members' shares follow each other in order
  // Only the leader knows these.
  std::size_t runs_found = 0;
  std::size_t runs_merged = 0;
  std::string caveat;  // see Input
  std::optional<RankSample> sample;
};

// Takes each input's newest run, unless all are asked for. Throws if no file can be used.
Plan make_plan(const Job& job);

}  // namespace sonde::prof
