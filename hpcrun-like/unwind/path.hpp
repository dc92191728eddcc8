#pragma once

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::unwind {

inline constexpr std::uint32_t no_module = ~0U;
inline constexpr std::uint32_t first_name = 1U << 31;  // in place of a module, stands for the name with id 0

struct Frame {
  Address address = 0;  // link-time (run-time with no module); in a caller, the return address less one
  Address stack = 0;    // the frame's stack pointer
  std::uint32_t module = 0;
  std::uint32_t function = 0;  // equal for frames of one function; 0 if that is not known

  bool is_named() const { return module != no_module && module >= first_name; }
};

// A frame that is no machine code, such as a Python function's. It lies in the native frame at `stack`.
inline Frame named_frame(std::uint32_t name, std::uint32_t line, Address stack) {
  return {line, stack, first_name + name, first_name + name};
}

// Why a walk ended.
enum class Stop : std::uint8_t {
  root,
  too_deep,
  no_rule,
  unreadable,
  no_progress,
};

// A call path, innermost frame first.
struct Path {
  static constexpr std::uint32_t max_frames = 1000;

  // With folding, the middle of a direct recursion is left out: its outermost and innermost calls stay.
  bool append(const Frame& frame, bool fold) {
    if (fold && size >= 2 && frames[size - 1].function == frame.function && frame.function != 0 &&
        frames[size - 2].function == frame.function) {
      --size;
    }
    if (size == max_frames) return false;
    frames[size++] = frame;
    return true;
  }

  std::uint32_t size = 0;
  Stop stop = Stop::root;
  bool guessed = false;
  bool followed_code = false;  // a frame had no CFI or wrong CFI, and was unwound all the same
  Frame frames[max_frames];
};

}  // namespace sonde::unwind
