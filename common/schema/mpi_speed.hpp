// How fast a rank's processor is, which tells a slow rank from one that has more work.
#pragma once

#include "common/schema/rows.hpp"

namespace sonde::schema::mpi {

// Now and then, as it enters an MPI call after computing, a thread times the same chain of multiplications.
struct SpeedRow {
  static constexpr std::string_view table = "mpi_speeds";
  SONDE_NUMBERS(probes, ns);
};

}  // namespace sonde::schema::mpi
