// How long the helper rests between its looks at threads, so as to take at most a fiftieth of a core.
//
// What it uses beyond that share is a debt, and each rest pays off only a part. To pay all at once would
// leave the threads unseen for 100 ms after a write that took 2 ms, and a wait that ended meanwhile would
// lose its time to the next one.
//
// It reads no clock and makes no call. All-zero memory is a full reserve.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sonde::runtime {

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
