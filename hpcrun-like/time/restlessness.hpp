// Whether a thread sleeps or yields so often that it is better off without a task clock.
//
// The kernel stops and starts the task clock's timer whenever the thread leaves a core and comes back, which
// takes 2 to 7 µs in a virtual machine. Ticks cost nothing then, so they alone sample a thread for as long
// as it does little else, unless the rate asked for is beyond them.
//
// It reads no clock and makes no call. All-zero memory is a calm thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace sonde::runtime {

class Restlessness {
 public:
  enum class Step : std::uint8_t { none, stop_task_clock, allow_task_clock };

  struct Sampling {
    bool has_task_clock;
    std::uint64_t period_ns;
    std::uint64_t tick_ns;
  };

  // Whether it is worth asking the kernel for the thread's turns on a core.
  bool is_due(std::uint64_t now, Sampling sampling) const {
    return (sampling.has_task_clock || is_restless_) && now - counted_at_ns_ >= stretch_ns &&
           sampling.period_ns >= sampling.tick_ns;
  }

  // `all_turns` counts from the thread's start, and is 0 if the kernel does not tell.
  Step count_turns(std::uint64_t now, std::uint64_t all_turns, bool has_task_clock) {
    const std::uint64_t turns = all_turns - std::min(all_turns, std::exchange(turns_, all_turns));
    const bool was_restless =
        std::exchange(is_restless_, turns * shortest_turn_ns >= now - std::exchange(counted_at_ns_, now));
    if (is_restless_) return has_task_clock ? Step::stop_task_clock : Step::none;
    return was_restless ? Step::allow_task_clock : Step::none;
  }

 private:
  static constexpr std::uint64_t stretch_ns = 50'000'000, shortest_turn_ns = 100'000;

  bool is_restless_;
  std::uint64_t turns_;
  std::uint64_t counted_at_ns_;
};

}  // namespace sonde::runtime
