// For a source that has to know when the threads were where, with or without a trace.
#pragma once

#include <cstdint>

namespace sonde::runtime {

enum class Item : std::uint32_t;

// The first two are called on the thread in question, perhaps in the signal handler. Times are monotonic.
struct Observer {
  // A sample that stands for `weight_ns` of the thread's time.
  void (*sampled)(Item item, std::uint64_t now_ns, std::uint64_t weight_ns);

  // A wait that the wall clock times has begun at `item`, or has ended if that is Item::lost.
  void (*waiting)(Item item, std::uint64_t now_ns);

  void (*paused)(bool is_paused, std::uint64_t now_ns);
};

inline constinit const Observer* observer = nullptr;

}  // namespace sonde::runtime
