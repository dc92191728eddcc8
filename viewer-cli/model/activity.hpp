#pragma once

// MPI libraries and OpenMP runtimes spin while they wait, so time alone cannot tell work from waiting.
// The frames on the stack can, and any other spin wait is known by its instructions. Whether a thread was on
// a CPU at all is for its clocks to say: see spending.hpp.

#include <array>
#include <cstdint>
#include <vector>

#include "viewer-cli/model/frames.hpp"

namespace sonde::viewer {

enum class Activity : std::uint8_t {
  computing,
  in_mpi,
  in_openmp,  // in the runtime itself: barriers, and waiting for work
  blocked,    // off the CPU of its own accord, or waiting for a GPU
  ready,      // able to run, with no core; no frame tells this
  spinning,   // in a loop that polls, outside MPI and OpenMP
};

inline constexpr std::array all_activities{Activity::computing, Activity::in_mpi, Activity::in_openmp,
                                           Activity::blocked,   Activity::ready,  Activity::spinning};
// "computing", "mpi", "openmp", "blocked", "ready" or "spinning".
std::string_view activity_name(Activity activity);

// Only a profile without the parts of wall time has to go by the names of the calls that usually block.
enum class Blocking : std::uint8_t { by_clocks, by_names };

// What the cost charged to each node itself was spent on.
class Activities {
 public:
  Activities(const CallTree& tree, Blocking blocking);

  Activity operator[](Node node) const { return activities_[node]; }
  // The part of the subtrees at `tops` that was spent on one activity.
  Extent part(const std::vector<Node>& tops, Activity activity) const;
  Extent part(const Extent& extent, Activity activity) const;

 private:
  const CallTree& tree_;
  std::vector<Activity> activities_;
  std::vector<Node> changes_;  // the nodes that differ from their parent
};

}  // namespace sonde::viewer
