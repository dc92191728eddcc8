// One call of the program's that reads, writes, opens, closes or syncs.
#pragma once

#include <cstdint>

#include "common/schema/io.hpp"
#include "hpcrun-like/plugins/io/file_names.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime::io {

using schema::io::Operation;

inline constexpr int no_descriptor = -1;

// With metrics, as for -e IO, every call has its path taken.
void start_counting(bool has_metrics);

// The C library's own definition, for the end of a call path: the next one may be another plug-in's.
void* find_in_c_library(const char* name);

template <SymbolName Name>
inline void* const in_c_library = find_in_c_library(Name.letters);

// Files count system calls, and metrics what the program asked for. With stdio those are two calls.
enum class Counted : std::uint8_t { by_file, in_metrics, in_both };

// Whether a call on this descriptor is worth timing.
bool is_counted(int descriptor);

// It starts when it is made, and holds nothing until it ends. So the thread may be cancelled in it, or leave
// it by a jump from a signal handler.
class Call {
 public:
  [[gnu::always_inline]] Call(const void* function, Counted counted)
      : function_(function), return_address_(__builtin_return_address(0)), counted_(counted) {}

  // A result below 0 is a failure, which takes time and moves nothing. The metrics have a sync as time of
  // writes.
  void end(Operation operation, int descriptor, std::int64_t result) const;
  // This counts as a read that takes no time, and a write.
  void end_copy(int from, int to, std::int64_t result) const;
  // A relative `path` starts from the descriptor `directory`.
  void end_open(int descriptor, int directory, const char* path) const;
  void end_close(FileId file) const;

 private:
  template <class FindFile>
  void record(Operation operation, std::int64_t result, std::uint64_t ns, FindFile find_file) const;
  std::uint64_t elapsed_ns() const;

  const void* function_;
  const void* return_address_;
  Counted counted_;
  std::uint64_t start_ns_ = sonde_runtime_active_ns();
};

}  // namespace sonde::runtime::io
