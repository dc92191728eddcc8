// The MPI library that the program turns out to use.
#pragma once

#include "hpcrun-like/plugins/mpi/call.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::runtime::mpi {

// What differs between the binary interfaces of Open MPI and of MPICH, whose kin (Intel MPI, Cray MPICH,
// MVAPICH) share its own.
struct Abi {
  std::size_t handle_size;
  std::size_t status_size;
  Word ignored_status;
  Word in_place;
  int null_process;
  int root;
  int cartesian;
  int graph;
  int other_error;
  Word world;
  Word byte;
  Word no_operation;

  // Only the low half of a register that holds an int is defined.
  Word handle(Word word) const {
    return handle_size == sizeof(int) ? static_cast<std::uint32_t>(word) : word;
  }
  Word handle_at(Word array, std::size_t index) const {
    return handle_size == sizeof(int) ? reinterpret_cast<const std::uint32_t*>(array)[index]
                                      : reinterpret_cast<const Word*>(array)[index];
  }
};

// Null for a library of another family, of which only calls and time can be measured.
const Abi* find_abi();

// The library's own definition, or that of another tool that stands before it. Null if there is none.
void* find_function(const char* name);

// Calls one of the library's functions, and says whether it succeeded.
template <SymbolName Name, class... Arguments>
bool ask(Arguments... arguments) {
  static constinit std::atomic<void*> found = nullptr;
  void* function = found.load(std::memory_order_relaxed);
  if (function == nullptr) found = function = find_function(Name.letters);
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

}  // namespace sonde::runtime::mpi
