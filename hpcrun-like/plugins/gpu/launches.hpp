// The calls whose operations may yet be reported, by the number that correlates the two.
//
// An operation starts after its call does. So all that a device did before the oldest call that still awaits
// its report is known, however late and disorderly the reports come: that time is the horizon.
#pragma once

#include <deque>
#include <unordered_map>

#include "hpcrun-like/plugins/gpu/origin.hpp"

namespace sonde::gpu {

// How many operations a call puts on a device.
enum class Expect : std::uint8_t { none, one, several };

struct Launch {
  Origin origin;
  std::uint64_t time_ns = 0;
  Expect expect = Expect::none;  // none once they have been reported
  bool is_blocking = false;
  bool is_ignored = false;  // made while measurement was off
  std::uint64_t outer = 0;  // unless 0, the call inside which this one was made, and for which it stands
};

class Launches {
 public:
  // What has passed the horizon is kept for this many more calls, for records that nothing awaited.
  static constexpr std::size_t kept_past_horizon = 8192;
  static constexpr std::size_t most_stragglers = 1 << 20;

  void add(std::uint64_t correlation, const Launch& launch);
  void cancel(std::uint64_t correlation);

  // Both return null for an unknown number. The result lasts until the next change.
  const Launch* find(std::uint64_t correlation);
  const Launch* report(std::uint64_t correlation);

  // The horizon, or `limit_ns` if that is earlier. Forgets what is no longer needed.
  std::uint64_t advance(std::uint64_t limit_ns);

  // Calls before this time stop holding the horizon back. Their operations are still recognised.
  void stop_awaiting(std::uint64_t before_ns);

  bool is_awaiting() const;
  std::size_t size() const { return entries_.size(); }
  std::size_t unsettled() const { return order_.size() - passed_; }

 private:
  struct Entry : Launch {
    bool is_straggler = false;  // no longer awaited, and kept until it is reported
    bool is_listed = true;
    std::uint64_t first_report = 0;  // in the count of calls that have been reported
  };
  using Entries = std::unordered_map<std::uint64_t, Entry>;

  Entries::value_type* resolve(std::uint64_t correlation);
  bool is_awaited(const Entry& entry) const;
  void retire_oldest();
  std::deque<Entries::value_type*>::iterator first_unfinished();

  Entries entries_;
  std::deque<Entries::value_type*> order_;  // in which they were added
  std::size_t passed_ = 0;                  // how many of those have passed the horizon
  std::size_t finished_ = 0;                // how many have done that or expect nothing more
  std::uint64_t reported_calls_ = 0;
};

}  // namespace sonde::gpu
