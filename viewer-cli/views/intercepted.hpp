#pragma once

// The views of MPI, OpenMP, Kokkos, memory and I/O. docs/sources.md describes their tables.

#include "viewer-cli/model/kokkos.hpp"
#include "viewer-cli/model/mpi.hpp"
#include "viewer-cli/model/openmp.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

void print_mpi(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_mpi(const Analysis& analysis, const ViewOptions& options, DataWriter& data);
// Numbers for a few ranks, and shades for many.
void print_traffic(const Traffic& traffic, std::uint32_t rank_count, Page& page);

void print_openmp(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_openmp(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

void print_kokkos(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_kokkos(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

bool has_memory(const Experiment& experiment);
void print_memory(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_memory(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

bool has_io(const Experiment& experiment);
void print_io(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_io(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

}  // namespace sonde::viewer
