#pragma once

#include <map>
#include <set>
#include <string>

#include "hpcrun-like/plugins/gpu/communication.hpp"
#include "hpcrun-like/plugins/gpu/idleness.hpp"
#include "hpcrun-like/plugins/gpu/launches.hpp"
#include "hpcrun-like/plugins/gpu/work.hpp"

namespace sonde::gpu {

struct DeviceDescription {
  std::string name;
  std::uint64_t identity = 0;  // see DeviceRow
};

// One GPU, as one process uses it. An operation's own metrics are charged when it is reported. What depends
// on the others (idleness, counters, who caused a migration) waits until the horizon has passed.
class Device {
 public:
  // Each has a profile, so a program that makes streams without end must share them.
  static constexpr std::size_t most_streams = 256;

  Device(std::uint32_t number, std::uint64_t since_ns, std::uint64_t period_ns);
  Device(const Device&) = delete;

  void describe(const DeviceDescription& description) {
    name_ = description.name;
    totals_.identity = description.identity;
  }

  // `launch` is null if it is not known. False if the operation's time was counted as idle already.
  bool add(const Operation& operation, const Launch* launch);
  void add(const CounterSample& sample);

  // For amounts that belong to no stream. They go into the first stream's profile, once there is one.
  void charge(const Place& place, std::uint32_t metric, std::uint64_t amount);

  // `measured` are the stretches, up to the horizon, in which measurement was on.
  void settle(std::uint64_t horizon_ns, std::span<const Interval> measured, const HostActivity& host);

  // A deep queue keeps the horizon far behind. In case the process is killed, this writes the trace and the
  // busy time of what is known beyond it. Later reports correct the latter.
  void anticipate(std::uint64_t until_ns, std::vector<Interval> measured);

  // Writes all that is held back.
  void flush();

  runtime::Profile* first_profile() const { return streams_.empty() ? nullptr : streams_.front().profile(); }
  std::size_t held() const { return work_.size() + migrations_.size() + counter_samples_.size(); }

 private:
  Stream* stream_for(const StreamId& id);
  void record(const Operation& operation, const Launch& launch);
  void attribute_migrations(std::uint64_t horizon_ns, const HostActivity& host);
  void share_counters(std::uint64_t horizon_ns);
  void blame_waits(std::span<const Interval> gaps, std::uint64_t horizon_ns, const HostActivity& host);
  void sort_work();
  void trace_until(std::uint64_t time_ns);
  std::vector<Interval> find_gaps(std::span<const Interval> measured, DeviceRow& totals) const;
  void blame(std::span<const Interval> gaps, std::uint64_t horizon_ns, const HostActivity& host);
  void write_totals(const DeviceRow& totals);

  std::uint32_t number_;
  std::string name_;
  std::uint64_t settled_ns_;
  bool has_settled_ = false;
  DeviceRow totals_;
  std::deque<Stream> streams_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Stream*> streams_by_id_;
  bool shares_streams_ = false;
  std::map<std::pair<Place, std::uint32_t>, std::uint64_t> unplaced_charges_;
  std::set<std::uint32_t> drivers_;  // the profiles of the threads that have given it work
  std::vector<Work> work_;
  std::vector<Operation> migrations_;
  std::vector<CounterSample> counter_samples_;
  IdleBlame idleness_;
  Communication communication_;
};

}  // namespace sonde::gpu
