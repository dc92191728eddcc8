#pragma once

// MPI libraries and OpenMP runtimes spin while they wait, so time alone cannot tell work from waiting.
// The frames on the stack can.

#include <array>
#include <cstdint>
#include <vector>

#include "viewer-cli/model/call_tree.hpp"

namespace sonde::viewer {

enum class Activity : std::uint8_t {
  computing,
  in_mpi,
  in_openmp,  // in the runtime itself: barriers, and waiting for work
  blocked,    // sleeping, polling, or waiting for a lock or a child
};

inline constexpr std::array all_activities{Activity::computing, Activity::in_mpi, Activity::in_openmp,
                                           Activity::blocked};
// "computing", "mpi", "openmp" or "blocked".
std::string_view activity_name(Activity activity);

bool is_mpi(const Site& site);
// Code of the C, C++ or Fortran library, which users do not change.
bool is_system(const Site& site);

// What the cost charged to each node itself was spent on.
class Activities {
 public:
  explicit Activities(const CallTree& tree);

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
