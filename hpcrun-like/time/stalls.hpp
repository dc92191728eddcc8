// Finding the times at which a processor stood still.
//
// While a hypervisor fetches a page, or firmware runs, no interrupt arrives, and yet the thread's CPU clock
// goes on. So no sample falls in such a stall, but the one that ends it is at the code that was held up.
//
// A stall shows as CPU time without ticks. A thread can also escape a tick by being off its core just then,
// which takes a context switch for each. So 26 ms with one tick of 4 ms is a stall after one switch, and need
// not be after five.
//
// All-zero memory is valid for a new thread.
#pragma once

#include <cstdint>
#include <utility>

namespace sonde::runtime {

class StallDetector {
 public:
  // Totals since the thread began.
  struct Reading {
    std::uint64_t cpu_ns;
    std::uint64_t ticked_ns;
    std::uint64_t context_switches;
  };

  // The length of the stall since the last reading, to within a tick, or 0.
  std::uint64_t read(Reading now, std::uint64_t tick_ns) {
    const Reading last = std::exchange(last_, now);
    const std::uint64_t cpu_ns = now.cpu_ns - last.cpu_ns;
    const std::uint64_t ticked_ns = now.ticked_ns - last.ticked_ns;
    const std::uint64_t escaped_ticks = now.context_switches - last.context_switches + partial_ticks;
    return cpu_ns > ticked_ns + escaped_ticks * tick_ns ? cpu_ns - ticked_ns : 0;
  }

  // Whether a reading at this CPU time could find one.
  bool is_suspect(std::uint64_t cpu_ns, std::uint64_t tick_ns) const {
    return cpu_ns > last_.cpu_ns + partial_ticks * tick_ns;
  }

 private:
  static constexpr std::uint64_t partial_ticks = 2;  // one at each end of the interval

  Reading last_;
};

}  // namespace sonde::runtime
