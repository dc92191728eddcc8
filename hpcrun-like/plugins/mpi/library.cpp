#include "hpcrun-like/plugins/mpi/library.hpp"

#include <pthread.h>

#include "hpcrun-like/runtime/libraries.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime::mpi {
namespace {

constinit Abi open_mpi{.handle_size = sizeof(void*),
                       .status_size = 24,
                       .ignored_status = 0,
                       .in_place = 1,
                       .null_process = -2,
                       .root = -4,
                       .cartesian = 1,
                       .graph = 2,
                       .other_error = 16};

constexpr Abi mpich{.handle_size = sizeof(int),
                    .status_size = 20,
                    .ignored_status = 1,
                    .in_place = ~Word{0},
                    .null_process = -1,
                    .root = -3,
                    .cartesian = 2,
                    .graph = 1,
                    .other_error = 15,
                    .world = 0x44000000,
                    .byte = 0x4c00010d,
                    .no_operation = 0x5800000e};

std::atomic<void*> private_library = nullptr;
std::atomic<const Abi*> abi = nullptr;

void* find_in_private_library(const char* name) {
  if (private_library == nullptr) private_library = open_any_that_finds("MPI_Init");
  return private_library != nullptr ? find_symbol(private_library, name) : nullptr;
}

// The program may hold the copy of a variable that everyone uses.
Word find_variable(const char* name) {
  void* address = find_symbol(RTLD_DEFAULT, name);
  return reinterpret_cast<Word>(address != nullptr ? address : find_function(name));
}

void identify_library() {
  if ((open_mpi.world = find_variable("ompi_mpi_comm_world")) != 0) {
    open_mpi.byte = find_variable("ompi_mpi_byte");
    open_mpi.no_operation = find_variable("ompi_mpi_op_no_op");
    abi = &open_mpi;
  } else if (find_function("MPIR_Dup_fn") != nullptr) {  // MPI_DUP_FN, which is part of that interface
    abi = &mpich;
  } else {
    sonde_runtime_warn(
        "this MPI library is compatible with neither Open MPI nor MPICH, so -e MPI measures its calls and "
        "their time, but no bytes");
  }
}

}  // namespace

void* find_function(const char* name) {
  void* address = find_symbol(RTLD_NEXT, name);
  return address != nullptr ? address : find_in_private_library(name);
}

const Abi* find_abi() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (abi == nullptr) pthread_once(&once, &identify_library);
  return abi;
}

}  // namespace sonde::runtime::mpi
