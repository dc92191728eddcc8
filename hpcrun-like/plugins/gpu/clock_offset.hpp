// From a device's clock to the host's.
//
// A device stamps a command when it is enqueued, which happens between the start and the end of the host's
// call. Each command so bounds the offset between the clocks from both sides. The estimate moves only as far
// as a bound forces it to, so quick calls sharpen it, slow ones do no harm, and it follows drift.
#pragma once

#include <algorithm>

#include "hpcrun-like/plugins/gpu/origin.hpp"

namespace sonde::gpu {

class ClockOffset {
 public:
  void observe(std::uint64_t device_ns, const Interval& call) {
    const auto lowest = static_cast<std::int64_t>(call.start_ns - device_ns);
    const auto highest = static_cast<std::int64_t>(call.end_ns - device_ns);
    offset_ = is_known_ ? std::clamp(offset_, lowest, highest) : lowest;
    is_known_ = true;
  }

  std::uint64_t to_host(std::uint64_t device_ns) const { return device_ns + offset_; }

 private:
  bool is_known_ = false;
  std::int64_t offset_ = 0;
};

}  // namespace sonde::gpu
