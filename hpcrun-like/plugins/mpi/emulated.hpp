// Newer calls that an older library can make with those that it has. A program that looks for them, as mpi4py
// does, finds Sonde's, and then does not use its own stand-in.
#pragma once

#include <optional>

#include "hpcrun-like/plugins/mpi/library.hpp"

namespace sonde::runtime::mpi {

// The call's result, or nothing if it is not one of those.
std::optional<int> emulate(const Abi& abi, const Symbol& symbol, const Words& words);

}  // namespace sonde::runtime::mpi
