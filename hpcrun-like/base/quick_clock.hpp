// The monotonic clock, for a thread that reads it many times in a microsecond. The kernel's way waits for all
// earlier instructions to finish, and is the largest cost of an intercepted call. So for a short while after
// each true reading, the processor's counter stands in. A counter that jumps, or differs between cores, can
// then do no more harm than that while is long.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hpcrun-like/arch/counters.hpp"
#include "hpcrun-like/base/system.hpp"

namespace sonde::runtime {

// One thread's. It never goes back.
class QuickClock {
 public:
  std::uint64_t now_ns() {
    const std::uint64_t stamp = arch::time_stamp(), ticks = stamp - stamp_;
    const std::uint64_t now = ticks < trusted_ticks_ ? stamp_ns_ + (ticks * rate_ >> rate_bits) : read(stamp);
    return last_ns_ = std::max(last_ns_, now);
  }

 private:
  static constexpr unsigned rate_bits = 20;
  static constexpr std::uint64_t most_trusted_ticks = 100'000;
  static constexpr std::uint64_t most_ticks_for_reading = 1000;  // or the thread was interrupted
  static constexpr std::uint64_t ticks_for_rate = 10'000'000;
  static constexpr std::uint64_t rate_tolerance = 1000;  // one part in this

  [[gnu::noinline]] std::uint64_t read(std::uint64_t before) {
    const std::uint64_t now = runtime::now_ns(), after = arch::time_stamp();
    trusted_ticks_ = 0;
    if (after - before > most_ticks_for_reading) return now;
    stamp_ = before + (after - before) / 2;
    stamp_ns_ = now;
    if (stamp_ - rate_stamp_ >= ticks_for_rate) {
      const std::uint64_t rate = ((now - rate_ns_) << rate_bits) / (stamp_ - rate_stamp_);
      is_steady_ = std::max(rate, rate_) - std::min(rate, rate_) < rate / rate_tolerance;
      rate_ = rate;
      rate_stamp_ = stamp_;
      rate_ns_ = now;
    }
    if (is_steady_) trusted_ticks_ = most_trusted_ticks;
    return now;
  }

  std::uint64_t stamp_ = 0;
  std::uint64_t stamp_ns_ = 0;
  std::uint64_t trusted_ticks_ = 0;
  std::uint64_t last_ns_ = 0;
  std::uint64_t rate_ = 0;  // ns a tick, in fixed point
  std::uint64_t rate_stamp_ = 0;
  std::uint64_t rate_ns_ = 0;
  bool is_steady_ = false;  // the last two measurements of the rate agree
};

}  // namespace sonde::runtime
