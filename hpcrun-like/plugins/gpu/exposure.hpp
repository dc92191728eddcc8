// How much of a transfer no computation hides. Only that part costs time.
#pragma once

#include <algorithm>
#include <span>

#include "hpcrun-like/plugins/gpu/work.hpp"

namespace sonde::gpu {

// The stretches in which a kernel computed, in order.
inline std::vector<Interval> computing_in(std::span<const Work> all) {
  std::vector<Interval> computing;
  for (const Work& work : all) {
    if (!work.is_kernel || work.is_communication) continue;
    if (computing.empty() || computing.back().end_ns < work.time.start_ns) computing.push_back(work.time);
    computing.back().end_ns = std::max(computing.back().end_ns, work.time.end_ns);
  }
  return computing;
}

// Calls `take` with each transfer that is `chosen`, and its exposed time within the stretch. Where such
// transfers run beside each other, the one that started first has that time.
template <class Take>
void for_each_exposed(Interval stretch, std::span<const Work> all, bool Work::* chosen,
                      std::span<const Interval> computing, Take take) {
  std::uint64_t counted_until_ns = stretch.start_ns;
  for (const Work& work : all) {
    if (!(work.*chosen) || work.stream == nullptr) continue;
    const std::uint64_t end_ns = std::max(std::min(work.time.end_ns, stretch.end_ns), counted_until_ns);
    const Interval part{std::clamp(work.time.start_ns, counted_until_ns, end_ns), end_ns};
    counted_until_ns = end_ns;
    std::uint64_t exposed_ns = part.length();
    for (auto beside = std::ranges::upper_bound(computing, part.start_ns, {}, &Interval::end_ns);
         beside != computing.end() && beside->start_ns < part.end_ns; ++beside)
      exposed_ns -= beside->overlap(part);
    take(work, exposed_ns);
  }
}

}  // namespace sonde::gpu
