#pragma once

#include <string>

namespace sonde::prof {

// How a parallel launcher started this process, going by its environment.
struct Launch {
  bool is_parallel = false;  // other ranks may be running the same command
  unsigned rank = 0;
  unsigned size = 0;        // 0 if the launcher does not say
  unsigned local_size = 1;  // ranks on this node, if the launcher says
  std::string mpi;  // the choice of a library that can talk to this launcher, for MpiLibrary; or empty
};

// $SONDE_MPI overrides the choice of library, and with `none` the launcher is ignored.
Launch detect_launch();

}  // namespace sonde::prof
