// From CUPTI's clock to Sonde's.
//
// CUPTI could be given Sonde's clock, but from 12.6 to 13.0 kernels then lose their times. Its own is the
// real time, which runs at the same rate and may be set. So the offset is kept until a comparison disproves
// it.
#pragma once

#include "hpcrun-like/plugins/cuda/library.hpp"
#include "hpcrun-like/plugins/gpu/origin.hpp"
#include "hpcrun-like/runtime/device_api.hpp"

namespace sonde::cuda {

class Clock {
 public:
  // The quickest of a few readings counts, since the thread may lose its core in one.
  void compare() {
    constexpr int readings = 5;
    constexpr std::int64_t tolerance_ns = 2000;
    std::int64_t best_offset = 0, best_error = INT64_MAX;
    for (int reading = 0; reading < readings; ++reading) {
      std::uint64_t theirs = 0;
      const std::uint64_t before = sonde_runtime_now_ns();
      if (cupti.GetTimestamp(&theirs) != CUPTI_SUCCESS) return;
      const auto error = static_cast<std::int64_t>(sonde_runtime_now_ns() - before);
      if (error >= best_error) continue;
      best_error = error;
      best_offset = static_cast<std::int64_t>(before - theirs);
    }
    if (offset_ < best_offset - tolerance_ns || offset_ > best_offset + best_error + tolerance_ns)
      offset_ = best_offset;
  }

  // Empty for a record that has only some of its times, as a forced flush delivers them.
  gpu::Interval interval(std::uint64_t start, std::uint64_t end) const {
    const gpu::Interval time{start + offset_, end + offset_};
    return start != 0 && start <= end && time.start_ns <= time.end_ns ? time : gpu::Interval{};
  }

 private:
  std::int64_t offset_ = 0;
};

}  // namespace sonde::cuda
