// How long the helper rests between its looks at threads.
//
// It takes at most a fiftieth of a core. What it uses beyond that share is a debt, and each rest pays off
// only a part. To pay all at once would leave the threads unseen for 100 ms after a write that took 2 ms, and
// a wait that ended meanwhile would lose its time to the next one.
//
// It reads no clock and makes no call. All-zero memory is a full reserve.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sonde::runtime {

// Where a job fills its cores, each look stops a rank, and every rank that waits for that one. So looks
// become rarer while no thread begins a wait: down to a quarter of their rate at once, and then to a hundred
// in the time for which it has been quiet. A wait that they can miss is thus short beside the work before it.
constexpr std::uint64_t look_interval_ns(std::uint64_t spacing_ns, std::uint64_t quiet_ns, bool keeps_rate) {
  constexpr std::uint64_t quiet_after_ns = 200'000'000, longest_ns = 200'000'000;
  constexpr std::uint64_t quiet_slowdown = 4, looks_in_quiet_time = 100;
  if (quiet_ns <= quiet_after_ns) return spacing_ns;
  return std::max(quiet_slowdown * spacing_ns,
                  keeps_rate ? 0 : std::min(quiet_ns / looks_in_quiet_time, longest_ns));
}

class LookBudget {
 public:
  // `cost_ns` is the helper's CPU time since the last call. Returns the least mean rest.
  std::uint64_t spend(std::uint64_t now, std::uint64_t cost_ns) {
    paid_at_ns_ = std::max(paid_at_ns_, now - std::min(now, cost_ratio * reserve_ns)) + cost_ratio * cost_ns;
    return std::min((paid_at_ns_ - std::min(paid_at_ns_, now)) / instalments, longest_rest_ns);
  }

 private:
  static constexpr std::uint64_t cost_ratio = 50;
  static constexpr std::uint64_t reserve_ns = 5'000'000;  // for meeting new code
  static constexpr std::uint64_t instalments = 16;
  static constexpr std::uint64_t longest_rest_ns = 100'000'000;

  std::uint64_t paid_at_ns_ = 0;  // the time from which the cost so far is within the share
};

}  // namespace sonde::runtime
