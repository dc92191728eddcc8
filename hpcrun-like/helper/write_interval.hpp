#pragma once

#include <algorithm>
#include <cstdint>

namespace sonde::runtime {

struct WritingCircumstances {
  std::uint64_t age_ns;
  bool is_local;
  std::uint64_t rank_count;
  std::uint64_t last_cost_ns;  // the CPU time of the last write
};

// The longest time between two writes of a process's file, which is what a kill can cost. That is under a
// second, or 0.5% of the run if that is more. Writes come sooner while they burden nobody, above all early
// on, when programs crash.
constexpr std::uint64_t write_interval_ns(const WritingCircumstances& now) {
  constexpr std::uint64_t ms = 1'000'000;
  constexpr std::uint64_t first_cost_ratio = 500, later_cost_ratio = 2000;
  const std::uint64_t affordable_ns =
      std::clamp(now.age_ns / 2, first_cost_ratio * now.last_cost_ns, later_cost_ratio * now.last_cost_ns);
  const std::uint64_t wanted_ns = now.is_local ? std::clamp(now.age_ns / 20, 20 * ms, 250 * ms)
                                               : std::max({now.age_ns / 2, now.rank_count * ms, 250 * ms});
  const std::uint64_t early_ns = std::min(std::max(wanted_ns, affordable_ns), 800 * ms);
  return std::clamp(now.age_ns / 220, early_ns, 60'000 * ms);
}

// Bulk takes up to a hundred requests, so a file server gets that of fifty ranks a second.
constexpr std::uint64_t bulk_interval_ns(const WritingCircumstances& now) {
  constexpr std::uint64_t ns_for_rank = 20'000'000;
  return now.is_local ? 0 : now.rank_count * ns_for_rank;
}

}  // namespace sonde::runtime
