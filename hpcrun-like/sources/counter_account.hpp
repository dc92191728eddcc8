// What a perf event's records add up to. It makes no call, so tests can feed it any kernel's records.
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "hpcrun-like/handler/source.hpp"

namespace sonde::runtime {

// As the kernel gives it, in a sample or to `read`.
struct CounterReading {
  std::uint64_t count;
  std::uint64_t enabled_ns;
  std::uint64_t running_ns;
};

struct CounterProgress {
  std::uint64_t count = 0;
  std::uint64_t exact_address = 0;  // of the instruction that caused a precise event's overflow
  bool multiplexed = false;         // the count has been scaled up
  bool throttled = false;           // the kernel has stopped the counter for a while, and the count is low
};

// The kernel's clocks tell only for how long a counter did not run. On a processor with two kinds of core the
// reason is mostly that the thread was on the other kind, where another counter has counted.
enum class Scaling : bool { none, by_time };

// All-zero memory is a new one.
class CounterAccount {
 public:
  // Up to the last sample among the records from byte `tail` to `head`, which wrap round the ring.
  CounterProgress take_records(std::span<const std::uint64_t> ring, std::uint64_t tail, std::uint64_t head,
                               bool is_precise, Scaling scaling) {
    const auto word_at = [&](std::uint64_t offset) { return ring[offset / sizeof ring[0] % ring.size()]; };
    CounterReading latest = last_;
    std::uint64_t address = 0;
    bool throttled = false;
    while (tail < head) {
      const auto header = __builtin_bit_cast(perf_event_header, word_at(tail));
      if (header.size == 0) break;
      throttled = throttled || header.type == PERF_RECORD_THROTTLE;
      if (header.type == PERF_RECORD_SAMPLE) {
        const bool is_exact =
            is_precise && (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
        address = is_exact ? word_at(tail + 8) : 0;
        const std::uint64_t reading = tail + (is_precise ? 16 : 8);
        latest = {word_at(reading), word_at(reading + 8), word_at(reading + 16)};
      }
      tail += header.size;
    }
    CounterProgress progress = advance_to(latest, scaling);
    progress.exact_address = address;
    progress.throttled = throttled;
    return progress;
  }

  CounterProgress advance_to(const CounterReading& reading, Scaling scaling) {
    if (reading.count <= last_.count) return {};
    const std::uint64_t counted = reading.count - last_.count, own = std::min(own_events_, counted);
    const std::uint64_t enabled_ns = reading.enabled_ns - last_.enabled_ns;
    const std::uint64_t running_ns = reading.running_ns - last_.running_ns;
    own_events_ -= own;
    last_ = reading;
    if (scaling == Scaling::none) return {.count = counted - own};
    return {.count = scale_multiplexed(counted - own, enabled_ns, running_ns),
            .multiplexed = running_ns < enabled_ns};
  }

  // Events of Sonde's own, which the next readings hold. An overflow that they have caused then weighs
  // nothing.
  void leave_out(std::uint64_t count) { own_events_ += count; }

 private:
  CounterReading last_;
  std::uint64_t own_events_;
};

// The count of a running counter, from its control page and its register, which is `width` bits wide.
constexpr std::uint64_t count_from_register(std::int64_t offset, std::uint64_t value, unsigned width) {
  const unsigned unused = 64 - width;
  return offset + (static_cast<std::int64_t>(value << unused) >> unused);
}

// Whether an event's counters, one for each kind of core, have lacked the hardware so much that its count is
// wrong.
constexpr bool was_starved(std::span<const CounterReading> finals, Scaling scaling) {
  constexpr std::uint64_t shortest_telling_ns = 20'000'000;  // a few of the kernel's turns
  std::uint64_t running_ns = 0;
  for (const CounterReading& reading : finals) running_ns += reading.running_ns;
  const std::uint64_t enabled_ns = finals.front().enabled_ns;
  if (enabled_ns < shortest_telling_ns) return false;
  return scaling == Scaling::by_time ? running_ns == 0
                                     : finals.size() > 1 && running_ns < enabled_ns - enabled_ns / 20;
}

}  // namespace sonde::runtime
