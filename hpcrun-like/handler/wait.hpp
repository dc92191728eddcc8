// Calls that may block.
//
// A signal would cut many of them short, so the sampling signal is held back during the call. The wall
// clock then charges the call's exact duration to its call path, and leaves that time out of its samples.
// The path and the start are put in the file beforehand, so a process that is killed while waiting keeps
// them.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// What the wall clock tells the waits.
struct WallClock {
  std::uint32_t metric;
  void (*leave_out)(Thread& thread, std::uint64_t duration_ns);
};

inline constinit WallClock wall_clock{};

// A signal handler may wait while the code that it interrupted is waiting. This is that outer wait.
struct OuterWait {
  std::uint16_t is_held = 0;  // 0 if this call is not shielded
  std::uint16_t exists = 0;
  Item item = Item::lost;
};

OuterWait begin_wait(unwind::Address callee);
void end_wait(OuterWait outer);

// Charges an open wait up to now, for a thread that will not return from it.
void close_wait(Thread& thread, std::uint64_t now);

// For a signal that arrives during a wait. False if it is to be an ordinary sample after all.
bool absorb_into_wait(Thread& thread, const Trigger& trigger, std::uint64_t now);

}  // namespace sonde::runtime
