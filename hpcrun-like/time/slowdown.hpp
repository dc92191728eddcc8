// How far a long run lowers its rate of samples. Most of a sample's cost is the kernel's interrupt, so only
// fewer of them make a run cheaper.
//
// At the default period the rate is halved after 20, 40, 80 and 160 s. Shares then stay at least as precise
// as those of the first 20 s, and a timeline has just thinned its points to about the new period.
//
// The samples in a rank's windows of MPI calls name the code that made it late. Where calls are frequent, the
// windows last a few milliseconds each, and would get almost none. So the rate rises again for each of them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sonde::runtime {

struct Windows {
  std::uint64_t total_ns = 0;  // 0 if they hold the whole run
  std::uint64_t from_ns = 0;   // of the latest, which may be yet to come
  std::uint64_t to_ns = 0;
};

struct Slowdown {
  std::uint32_t factor = 1;  // by which the period is lengthened
  std::uint64_t until_ns = UINT64_MAX;

  bool operator==(const Slowdown&) const = default;
};

// The rate first falls once one thread has had `full_rate_samples`, and never if that is 0.
constexpr Slowdown slowdown_at(std::uint64_t now, std::uint64_t busiest_cpu_ns, Windows windows,
                               std::uint64_t period_ns, std::uint64_t full_rate_samples) {
  constexpr std::uint32_t most = 16;
  constexpr std::uint64_t least_samples_in_windows = 200;
  // The first sample at the higher rate also stands for time before it, and must not be in the window.
  constexpr std::uint64_t periods_of_lead = 2;
  std::uint32_t usual = 1, in_window = 1;
  while (usual < most && full_rate_samples != 0 && busiest_cpu_ns >= usual * full_rate_samples * period_ns)
    usual *= 2;
  while (in_window < usual && windows.total_ns >= least_samples_in_windows * 2 * in_window * period_ns)
    in_window *= 2;
  if (in_window == usual || now >= windows.to_ns) return {usual};
  const std::uint64_t rise_ns =
      windows.from_ns - std::min(windows.from_ns, periods_of_lead * in_window * period_ns);
  return now < rise_ns ? Slowdown{usual, rise_ns} : Slowdown{in_window, windows.to_ns};
}

}  // namespace sonde::runtime
