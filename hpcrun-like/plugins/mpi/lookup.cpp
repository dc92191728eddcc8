#include "hpcrun-like/plugins/mpi/library.hpp"
#include "hpcrun-like/runtime/libraries.hpp"

namespace sonde::runtime::mpi {

void* find_function(const char* name) {
  if (void* address = find_symbol(RTLD_NEXT, name)) return address;
  static constinit std::atomic<void*> private_library = nullptr;
  if (private_library == nullptr) private_library = open_any_that_finds("MPI_Init");
  // Stubs for serial builds may lack even that.
  void* library = private_library != nullptr ? private_library.load() : open_any_that_finds(name);
  return library != nullptr ? find_symbol(library, name) : nullptr;
}

}  // namespace sonde::runtime::mpi
