#pragma once

#include <vector>

#include "hpcrun-like/plugins/gpu/metrics.hpp"
#include "hpcrun-like/runtime/device_api.hpp"
#include "hpcrun-like/store/profile.hpp"

namespace sonde::gpu {

using runtime::Item;

// A node beneath a call path of the host.
struct Place {
  Origin origin;
  Placeholder placeholder = Placeholder::none;
  DeviceFrame frame;

  auto operator<=>(const Place&) const = default;
};

// The profile and the trace of one stream or queue. Its call paths are links into the threads' profiles.
class Stream {
 public:
  explicit Stream(runtime::Profile* profile) : profile_(profile) {}

  runtime::Profile* profile() const { return profile_; }

  Item node(const Place& place);
  void charge(Item item, std::uint32_t metric, std::uint64_t amount);

  // Returns the operation's node.
  Item record(const Operation& operation, Origin origin, bool is_blocking_copy);

  // Mostly in order of their starts. Where those overlap, the trace shows the one that started last.
  void trace(const Interval& time, Item item);

  // Writes the ends that lie before this time.
  void trace_until(std::uint64_t time_ns);

 private:
  struct Running {
    std::uint64_t end_ns;
    Item item;
  };

  // Where the amounts of a kernel and its launching path are kept, which spares a dozen searches a launch.
  struct KnownKernel {
    Place place;
    Item item = Item::lost;
    KernelRow* row = nullptr;
    std::array<std::uint64_t*, 12> counters{};  // each null until it has had an amount
  };

  KnownKernel& known_kernel(const Place& place);
  Item record_kernel(const Place& place, const Kernel& kernel, std::uint64_t duration_ns);

  runtime::Profile* profile_;
  std::uint64_t last_start_ns_ = 0;
  std::vector<KnownKernel> kernels_;  // by hash
  std::vector<Running> running_;      // each ends before the one in front of it
};

}  // namespace sonde::gpu
