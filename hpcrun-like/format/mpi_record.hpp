// A rank's windows of MPI calls. common/schema/mpi_windows.hpp says what they mean.
#pragma once

#include <vector>

#include "common/schema/mpi_windows.hpp"

namespace sonde::measurement {

struct MpiRecord {
  std::uint32_t rank = 0;  // as MPI says
  std::uint32_t size = 0;
  // From the return of MPI_Init to the entry of MPI_Finalize, neither of which is among the calls. If the
  // rank did not get that far, to the end of the last call that it is known to have finished.
  schema::mpi::Span application;
  bool is_finalized = false;

  unsigned stratum_bits = 0;
  // In order, and no two touch. Time before the first stratum and after the last counts as kept, so a run
  // that is recorded whole has one span, from 0 to the largest number.
  std::vector<schema::mpi::Span> kept;

  // Some of these may lie outside what is kept.
  std::vector<schema::mpi::Call> calls;            // in order of entry
  std::vector<schema::mpi::Operation> operations;  // in order of posting
  std::vector<schema::mpi::Sample> samples;        // in order of time
  schema::mpi::Losses losses;
};

}  // namespace sonde::measurement
