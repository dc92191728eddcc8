#pragma once

#include <vector>

#include "viewer-cli/model/call_tree.hpp"

namespace sonde::viewer {

// For each site, whether it is a function of the user's that only makes one library call, or only calls MPI,
// for many callers: xmalloc, or a `receive` that chooses between MPI_Recv and MPI_Irecv. To be told of its
// line is to be told nothing.
std::vector<bool> find_wrappers(const CallTree& tree);

}  // namespace sonde::viewer
