// Which files go into a database, in which order, and which member of the team reads each.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "prof-db/job.hpp"

namespace sonde::prof {

struct PlannedFile {
  std::uint32_t input = 0;
  std::string path;

  static auto fields(auto& self) { return std::tie(self.input, self.path); }
};

struct Plan {
  std::vector<PlannedFile> files;  // this member's; the members' shares follow each other in order
  // Only the leader knows these.
  std::size_t runs_found = 0;
  std::size_t runs_merged = 0;
};

// Takes each input's newest run, unless all are asked for. Throws if no file can be used.
Plan make_plan(const Job& job);

}  // namespace sonde::prof
