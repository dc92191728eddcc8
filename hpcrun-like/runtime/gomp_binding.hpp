// Which copy of libgomp a parallel region belongs to.
//
// Python packages each bring their own, so a process may hold several. A region must be started by the one
// whose other functions its code calls, or each thread would take itself for a team of one.
#pragma once

#include <atomic>
#include <cstddef>

namespace sonde::runtime {

struct GompLibrary {
  static constexpr std::size_t most_functions = 16;

  void* handle;   // may be RTLD_NEXT
  bool has_ompt;  // LLVM's runtime has libgomp's functions too
  int (*team_size)();
  std::atomic<bool> is_adopted;
  std::atomic<void*> functions[most_functions];  // for the caller to fill
};

// `body` is the region's function. Null if the process has no OpenMP runtime.
GompLibrary* gomp_library_for(const void* body);

}  // namespace sonde::runtime
