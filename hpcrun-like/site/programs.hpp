// Which programs a site wants to hear of. The gate asks this, so nothing here calls the C library.
#pragma once

#include <string_view>

namespace sonde::site {

// `computes` says that it is linked to MPI, OpenMP, a BLAS or CUDA.
bool is_worth_measuring(std::string_view path, bool computes);

// mpirun, under any of its names.
bool starts_mpi_ranks(std::string_view path);

}  // namespace sonde::site
