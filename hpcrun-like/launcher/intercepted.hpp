// The sources that count calls and take no samples: MPI, Kokkos, memory and I/O.
#pragma once

#include "hpcrun-like/launcher/program.hpp"
#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {

void add_mpi(const Event& event, const Options& options, Plan& plan);
// With no -e MPI.
void add_mpi_if_used(const Options& options, const Program& program, bool is_rank, Plan& plan);
void add_kokkos(const Event& event, const Options& options, Plan& plan);
void add_memory(const Event& event, const Options& options, Plan& plan);
void add_io(const Event& event, const Options& options, Plan& plan);
void add_default_io(const Options& options, Plan& plan);

}  // namespace sonde::launcher
