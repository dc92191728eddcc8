#include "hpcrun-like/plugins/mpi/library.hpp"

#include <pthread.h>

#include "hpcrun-like/base/text.hpp"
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
                    .source_in_status = 2,
                    .ignored_status = 1,
                    .in_place = ~Word{0},
                    .null_process = -1,
                    .root = -3,
                    .cartesian = 2,
                    .graph = 1,
                    .other_error = 15,
                    .world = 0x44000000,
                    .byte = 0x4c00010d,
                    .no_operation = 0x5800000e,
                    .null_request = 0x2c000000,
                    .null_communicator = 0x04000000,
                    .complete_send = 0x6c000001};

// MPI 5's own interface, which each implementation offers as libmpi_abi.
constexpr Abi standard{.handle_size = sizeof(void*),
                       .status_size = 32,
                       .ignored_status = 0,
                       .in_place = 1,
                       .null_process = -3,
                       .root = -4,
                       .cartesian = 211,
                       .graph = 212,
                       .other_error = 16,
                       .world = 0x101,
                       .byte = 0x247,
                       .no_operation = 0x3d,
                       .null_request = 0x180,
                       .null_communicator = 0x100};

// The program may hold the copy of a variable that everyone uses.
Word find_variable(const char* name) {
  void* address = find_symbol(RTLD_DEFAULT, name);
  return reinterpret_cast<Word>(address != nullptr ? address : find_function(name));
}

// The internals of the native interface may be loaded beneath it, so their symbols prove nothing.
bool has_standard_interface() {
  Dl_info library{};
  return dladdr(find_function("PMPI_Comm_rank"), &library) != 0 &&
         base_name(library.dli_fname).starts_with("libmpi_abi");
}

void identify_library() {
  if (has_standard_interface()) {
    known_abi = &standard;
  } else if ((open_mpi.world = find_variable("ompi_mpi_comm_world")) != 0) {
    open_mpi.byte = find_variable("ompi_mpi_byte");
    open_mpi.no_operation = find_variable("ompi_mpi_op_no_op");
    open_mpi.null_request = find_variable("ompi_request_null");
    open_mpi.null_communicator = find_variable("ompi_mpi_comm_null");
    open_mpi.complete_send = find_variable("ompi_request_empty");
    known_abi = &open_mpi;
  } else if (find_function("MPIR_Dup_fn") != nullptr) {  // MPI_DUP_FN, which is part of that interface
    known_abi = &mpich;
  } else if (measures_any_library()) {
    sonde_runtime_warn(
        "this MPI library is compatible with neither Open MPI nor MPICH, so -e MPI measures its calls and "
        "their time, but no bytes");
  }
}

}  // namespace

bool measures_any_library() { return sonde_runtime_setting(Setting::any_mpi, 0) != nullptr; }

const Abi* identify_abi() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, &identify_library);
  return known_abi;
}

}  // namespace sonde::runtime::mpi
