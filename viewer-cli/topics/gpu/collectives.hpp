#pragma once

// NCCL's collectives, and who waits for whom in them.
//
// The builder's replay gives the waits that hold a device up. Bandwidth must leave out those that other
// kernels hide too. The ranks of an all-reduce end together, so what one takes beyond the least is such.

#include "common/schema/nccl.hpp"
#include "viewer-cli/topics/gpu/model.hpp"

namespace sonde::viewer {

// One operation at one line, on communicators of one size. Amounts are summed over the devices.
struct GpuCollective {
  schema::nccl::Operation operation{};
  HostCall from;
  double ranks = 0;  // 0 if it is not known
  double count = 0;
  double bytes = 0;  // of the whole result, as nccl-tests counts them
  double seconds = 0;
  double exposed = 0;
  double waiting = 0;
  std::map<std::uint32_t, double> awaited;  // the waiting, by the rank that was late

  std::string_view name() const { return schema::nccl::operation_names[index_of(operation)]; }
  // Both leave out the waiting. The bus bandwidth is what a link must carry, and compares with its speed.
  double bandwidth() const { return share_of(bytes, seconds - waiting); }
  double bus_bandwidth() const;
  std::optional<std::uint32_t> latest_rank() const;
};

// The longest first. There are none without NCCL's plug-in.
std::vector<GpuCollective> read_gpu_collectives(const Analysis& analysis);

}  // namespace sonde::viewer
