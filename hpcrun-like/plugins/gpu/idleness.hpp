// Charging a device's idle time to what the host did meanwhile.
//
// The idle time itself is exact. So is the part of it that falls in timed calls. The rest is shared among the
// samples that were taken at instants when the device was idle, in proportion to their weights. A long gap
// has enough samples of its own. Short gaps, which mostly have none, are pooled: charging each to the nearest
// sample would blame the code that runs while the device is busy. If the samples' weights fall short of the
// time by more than chance explains, the host was not running, and the shortfall is charged to no path.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "hpcrun-like/plugins/gpu/origin.hpp"

namespace sonde::gpu {

struct HostCall {
  Interval time;
  Origin origin;
  bool ends_wait = false;  // the host has waited for a device, until the end of this
};

// Of a thread that was in no timed call.
struct HostSample {
  std::uint64_t time_ns = 0;
  std::uint64_t weight_ns = 0;
  Origin origin;
};

struct HostActivity {
  std::vector<HostCall> calls;
  std::vector<HostSample> samples;
  std::vector<HostSample> prefetches;  // the starts of those calls
};

class IdleBlame {
 public:
  // Gets an unknown origin for the time that nothing explains.
  using Charge = std::function<void(Origin origin, std::uint64_t ns)>;

  IdleBlame(std::uint64_t period_ns, Charge charge) : period_ns_(period_ns), charge_(std::move(charge)) {}

  // `gaps` are in order, and follow those of the last call. One that ends at `horizon_ns` may go on.
  void add(std::span<const Interval> gaps, std::uint64_t horizon_ns, const HostActivity& host);

  // Charges what is being held back. The charges then add up to the gaps.
  void flush();

 private:
  using Claims = std::map<Origin, std::uint64_t>;

  struct Account {
    std::uint64_t idle_ns = 0;
    Claims timed;
    Claims sampled;
  };

  void close_gap(Account& account);
  void settle(Account& account, bool is_pool);
  void pay(const Claims& claims, std::uint64_t claimed, std::uint64_t amount);

  std::uint64_t period_ns_;
  Charge charge_;
  Account pool_;
  Account open_gap_;
  std::uint64_t open_gap_end_ns_ = 0;
};

}  // namespace sonde::gpu
