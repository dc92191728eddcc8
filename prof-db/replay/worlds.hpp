// Which records belong to one MPI_COMM_WORLD. A database has several if it merges runs, or if a script
// started several programs.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "prof-db/replay/windows.hpp"

namespace sonde::prof::replay {

enum class Library : std::uint8_t { mpi, nccl };

// What the leader needs to know of a record.
struct Applicant {
  std::string run, host;
  std::uint32_t first_rank = 0;  // see RankPlacement
  std::uint32_t rank = 0, size = 0;
  std::uint32_t database_rank = 0;
  std::uint64_t first_profile = 0;
  double ready_seconds = 0;
  Coverage coverage;
  Library library = Library::mpi;
  double seconds_in_calls = 0;

  static auto fields(auto& self) {
    return std::tie(self.run, self.host, self.first_rank, self.rank, self.size, self.database_rank,
                    self.first_profile, self.ready_seconds, self.coverage, self.library,
                    self.seconds_in_calls);
  }
};

struct World {
  struct Member {
    std::uint32_t applicant = 0;
    std::uint32_t host = 0;  // from 0
    std::uint32_t database_rank = 0;
    std::uint64_t first_profile = 0;
  };

  std::vector<Member> members;  // by rank, as a window's slices are
  std::uint32_t absent_ranks = 0;
  double ready_seconds = 0;
  std::vector<Window> windows;
  Library library = Library::mpi;
  double seconds_in_calls = 0;

  static auto fields(auto& self) {
    return std::tie(self.members, self.absent_ranks, self.ready_seconds, self.windows, self.library,
                    self.seconds_in_calls);
  }
};

// Only those with a window and more than one rank. A job has one critical path, so where ranks use both
// libraries, only the one that takes longer is replayed.
std::vector<World> find_worlds(const std::vector<Applicant>& applicants);

}  // namespace sonde::prof::replay
