// NCCL's kernels on one device: their totals, the part that no computation hides, and the record from which
// the builder finds who is late.
#pragma once

#include <optional>
#include <set>

#include "hpcrun-like/plugins/gpu/collectives.hpp"
#include "hpcrun-like/plugins/gpu/idleness.hpp"
#include "hpcrun-like/plugins/gpu/windows.hpp"
#include "hpcrun-like/plugins/gpu/work.hpp"

namespace sonde::gpu {

class Communication {
 public:
  // What is known of the time up to the horizon, since it was last settled.
  struct Stretch {
    Interval time;
    std::span<const Interval> measured;
    const std::vector<Work>& work;  // in order of starts
    const HostActivity& host;
    const std::set<std::uint32_t>& drivers;  // the profiles of the threads that feed the device
  };

  // Of work that has a stream.
  void add(const Work& work, std::uint64_t correlation);

  // `first` is the device's first stream, and holds the record.
  void settle(const Stretch& stretch, Stream& first);

 private:
  struct Kernel {
    Work work;
    std::uint64_t correlation;
    std::optional<Described> described;  // a kernel may be reported before its thread has told of it
  };

  static void ask_what_it_does(Kernel& kernel);
  void open_windows(std::uint64_t since_ns, Stream& first);
  void record_call(const Kernel& kernel, std::uint64_t entry_ns, Stream& first);
  void record_instants(Interval time, const Stretch& stretch, Stream& first);

  std::vector<Kernel> kernels_;  // that had not ended at the horizon
  std::optional<Windows> windows_;
  std::uint64_t epoch_ns_ = 0;  // from the core's clock to the record's
  std::uint64_t since_ns_ = 0, measured_until_ns_ = 0;
  std::uint64_t occupied_until_ns_ = 0;  // by a kernel that computed, or by a call
  HostSample last_sample_;               // of those at which the device did not compute
};

}  // namespace sonde::gpu
