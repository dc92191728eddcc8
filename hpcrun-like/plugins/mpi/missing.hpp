// Functions that Sonde defines and the program's MPI library does not.
//
// mpi4py and others use MPI 4's functions wherever the loader finds them, and it finds Sonde's. So a call
// with 64-bit counts must work even then, as it does when they narrow the counts themselves.
#pragma once

#include "hpcrun-like/plugins/mpi/call.hpp"

namespace sonde::runtime::mpi {

// Returns the call's error code.
int stand_in_for(Symbol& symbol, Words& words);

}  // namespace sonde::runtime::mpi
