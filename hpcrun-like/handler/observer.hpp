// For a source that has to know when the threads were where, with or without a trace.
#pragma once

#include <cstdint>

#include "hpcrun-like/store/item.hpp"

namespace sonde::runtime {

struct Observer {
  // A sample that stands for `weight_ns` of a thread's time, on a CPU or blocked. The thread is held, and the
  // caller has its thread-local storage: it is the signal handler, or the helper. Times are monotonic.
  void (*sampled)(Item item, std::uint64_t now_ns, std::uint64_t weight_ns);

  void (*paused)(bool is_paused, std::uint64_t now_ns);
};

inline constinit const Observer* observer = nullptr;

}  // namespace sonde::runtime
