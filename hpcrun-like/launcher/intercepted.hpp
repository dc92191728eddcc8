// The sources that count calls and take no samples: MPI, Kokkos, memory and I/O.
#pragma once

#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {

void add_mpi(const Event& event, const Options& options, Plan& plan);
void add_kokkos(const Event& event, const Options& options, Plan& plan);
void add_memory(const Event& event, const Options& options, Plan& plan);
void add_io(const Event& event, const Options& options, Plan& plan);

}  // namespace sonde::launcher
