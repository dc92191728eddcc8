// What the standard calls MPI's functions. One call has many symbols: `PMPI_Send`, Fortran's
// `mpi_send_` and `MPI_SEND`, and the library's own `ompi_send_f`.
#pragma once

#include <string_view>

namespace sonde::viewer {

// "MPI_Send" for any of that call's symbols; empty for another function. A program that is linked statically
// holds MPI's calls itself, but its own `mpi_send` or `MPI_Send_halo` is none of them.
std::string_view standard_mpi_name(std::string_view symbol, std::string_view module);

}  // namespace sonde::viewer
