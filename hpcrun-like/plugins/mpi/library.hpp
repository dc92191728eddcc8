// The MPI library that the program turns out to use.
#pragma once

#include "hpcrun-like/plugins/mpi/call.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::runtime::mpi {

inline constexpr std::size_t largest_status = 32;

// What differs between the binary interfaces of the standard, of Open MPI and of MPICH, whose kin (Intel MPI,
// Cray MPICH, MVAPICH) share its own.
struct Abi {
  std::size_t handle_size;
  std::size_t status_size;
  std::size_t source_in_status;  // in ints; the tag follows it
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
  Word null_request;
  Word null_communicator;
  Word complete_send;  // the one handle of all sends that are complete when they return, or 0

  bool is_born_complete(Word request) const { return request == complete_send; }

  // Only the low half of a register that holds an int is defined.
  Word handle(Word word) const {
    return handle_size == sizeof(int) ? static_cast<std::uint32_t>(word) : word;
  }
  Word handle_at(Word array, std::size_t index) const {
    return handle_size == sizeof(int) ? reinterpret_cast<const std::uint32_t*>(array)[index]
                                      : reinterpret_cast<const Word*>(array)[index];
  }
};

inline constinit std::atomic<const Abi*> known_abi = nullptr;
const Abi* identify_abi();

// Null for a library of another family, of which only calls and time can be measured.
inline const Abi* find_abi() {
  const Abi* abi = known_abi;
  return abi != nullptr ? abi : identify_abi();
}

// Only if the user has asked for it by name.
bool measures_any_library();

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
