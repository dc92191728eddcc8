#pragma once

// Telling a GPU's library from the program that calls it.

#include "viewer-cli/model/call_tree.hpp"

namespace sonde::viewer {

// The CUDA and OpenCL libraries, linked in any way, and the glue that nvcc generates.
bool is_gpu_library(const Site& site);

// A call in which the host waits for a device. It mostly spins.
bool is_gpu_wait(const Site& site);

// Where in the program's own code something happened.
struct ProgramPlace {
  SiteId function = SiteId::root;
  SiteId line = SiteId::root;    // the function again if there is no line
  SiteId callee = SiteId::root;  // the library's function that it was in, if any

  auto operator<=>(const ProgramPlace&) const = default;
};

class ProgramPlaces {
 public:
  explicit ProgramPlaces(const CallTree& tree);

  // The innermost frame at or above `node` that is no library's, and that has source if any has. `kernel` is
  // the one being launched, if any: nvcc gives its stub on the host the same name.
  ProgramPlace find(Node node, SiteId kernel = SiteId::root) const;

  // The same, but inlined code counts for the function that holds it, and is then the callee.
  ProgramPlace find_whole_function(Node node) const;

 private:
  ProgramPlace search(Node node, SiteId kernel, bool takes_inlined) const;

  const CallTree& tree_;
  std::vector<bool> is_library_;  // by site
};

// "step (solver.cu:12)", or "" if the place is not known.
std::string place_text(const CallTree& tree, const ProgramPlace& place);

}  // namespace sonde::viewer
