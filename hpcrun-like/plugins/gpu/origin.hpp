// Where on the host, and when: the terms that all of the GPU core shares.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

namespace sonde::gpu {

// A call path of the host: a node in a thread's profile. Profile 0 means that the path is not known.
struct Origin {
  std::uint32_t profile = 0;
  std::uint32_t item = 0;

  auto operator<=>(const Origin&) const = default;
};

// On the host's monotonic clock, like every time in the core.
struct Interval {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;

  std::uint64_t length() const { return end_ns - start_ns; }

  std::uint64_t overlap(const Interval& other) const {
    const std::uint64_t start = std::max(start_ns, other.start_ns);
    const std::uint64_t end = std::min(end_ns, other.end_ns);
    return end > start ? end - start : 0;
  }
};

// `amount` times `part` over `whole`. The core may run on the program's threads, which may trap
// floating-point errors, so it reckons in integers.
inline std::uint64_t share_of(std::uint64_t amount, std::uint64_t part, std::uint64_t whole) {
  __extension__ using Wide = unsigned __int128;
  return whole == 0 ? 0 : static_cast<std::uint64_t>(Wide{amount} * part / whole);
}

}  // namespace sonde::gpu
