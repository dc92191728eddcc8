// -e IO: one read or write.
#pragma once

#include <cstdint>

#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime::io {

enum class Direction : std::uint8_t { in, out };

// The C library's own definition, for the end of a call path: the next one may be another plug-in's.
void* find_in_c_library(const char* name);

template <SymbolName Name>
inline void* const in_c_library = find_in_c_library(Name.letters);

// It starts when it is made. A thread that is cancelled in it leaves nothing half done.
class Operation {
 public:
  explicit Operation(const void* function) : function_(function) {}

  // A result below 0 is a failure, which takes time and moves nothing.
  void moved(Direction direction, std::int64_t bytes) const;
  // A copy from one descriptor to another counts as a read that takes no time, and a write.
  void copied(std::int64_t bytes) const;
  // Waiting for earlier writes adds to their time, and is no write itself.
  void flushed() const;

 private:
  const void* function_;
  std::uint64_t start_ns_ = sonde_runtime_active_ns();
};

}  // namespace sonde::runtime::io
