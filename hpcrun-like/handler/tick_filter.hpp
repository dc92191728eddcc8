// Whether a tick found the thread in the kernel, where the signal's context does not show it.
//
// The kernel counts each tick as user or system time, so the two clocks tell of the last tick, provided that
// they were also read at the one before. So the timer fires at every tick, and this passes on every nth.
#pragma once

#include <cstdint>

namespace sonde::runtime {

// All-zero memory is that of a new thread.
class TickFilter {
 public:
  struct Verdict {
    bool is_due = true;
    bool may_be_in_kernel = true;
  };

  // The thread's ticked clocks.
  struct Reading {
    std::uint64_t all_ns;
    std::uint64_t user_ns;
  };

  // A tick is due once in `spacing_ns`. `chance`, a random number, chooses the first.
  Verdict judge(Reading now, std::uint64_t tick_ns, std::uint64_t spacing_ns, std::uint64_t chance) {
    if (now.all_ns <= last_.all_ns) return {false, false};
    // A long call spans many ticks, and its signal comes when it ends.
    const bool is_in_kernel = 2 * (now.user_ns - last_.user_ns) < now.all_ns - last_.all_ns;
    if (due_ns_ == 0) due_ns_ = now.all_ns + chance % (spacing_ns / tick_ns) * tick_ns;
    last_ = now;
    // A hypervisor's theft shortens a tick.
    const std::uint64_t reached_ns = now.all_ns + tick_ns / 2;
    if (reached_ns < due_ns_) return {spacing_ns == tick_ns, is_in_kernel};
    due_ns_ += ((reached_ns - due_ns_) / spacing_ns + 1) * spacing_ns;
    return {true, is_in_kernel};
  }

 private:
  Reading last_{};
  std::uint64_t due_ns_ = 0;
};

}  // namespace sonde::runtime
