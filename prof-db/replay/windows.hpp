// The stretches of time that all ranks of a world have recorded, each of which is replayed by itself.
#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "prof-db/replay/slice.hpp"

namespace sonde::prof::replay {

// What a rank has kept, in brief.
struct Coverage {
  struct Load {
    std::uint64_t stratum_ns = 0;  // its start
    std::uint64_t calls = 0;
  };

  Span application;
  unsigned stratum_bits = 0;
  std::vector<Span> kept;
  std::vector<Load> loads;

  static auto fields(auto& self) {
    return std::tie(self.application, self.stratum_bits, self.kept, self.loads);
  }
};

Coverage coverage_of(const MpiRecord& record);

struct Window {
  // On each rank's own clock. It reaches from 0 if it holds the job's start, and to `end_of_time` if its end.
  Span span;
  double scale = 1;         // the time that it stands for, over its own
  double share = 1;         // of the run, that it stands for
  std::uint64_t calls = 0;  // of all ranks, roughly
};

// Windows that touch are joined, since a longer one finds the critical path better, and those with too many
// calls for the memory are split. The result depends on the measurements alone.
std::vector<Window> choose_windows(std::span<const Coverage* const> ranks);

}  // namespace sonde::prof::replay
