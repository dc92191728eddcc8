// The builder under MPI.
#pragma once

#include "prof-db/command/launch.hpp"
#include "prof-db/command/mpi_library.hpp"

namespace sonde::prof {

// Every rank calls this, and gets the exit status.
int run_distributed(const MpiLibrary& mpi, const Launch& launch, int count, char** arguments);

}  // namespace sonde::prof
