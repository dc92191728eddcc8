// What NCCL's kernels do, from the launching thread to the stream on which they ran.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/schema/nccl.hpp"
#include "common/schema/nccl_windows.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::gpu {

struct Collective {
  std::uint64_t communicator = 0;
  // Of all operations there, with these; 0 for messages, which only two ranks know of.
  std::uint64_t made = 0;
  std::uint64_t bytes = 0;
  std::uint32_t ranks = 0, rank = 0;
  schema::nccl::Operation operation{}, last_operation{};
};

// A message or a collective in it. Its partners give it the same number.
struct Part {
  schema::nccl::Need need{};
  std::uint32_t peer = 0, number = 0;
};

struct Described {
  Collective collective;
  std::vector<Part> parts;  // none if they are not known
};

// On the core's clock; 0 until there is one. Neither takes a lock.
void note_communicator();
std::uint64_t first_communicator_ns();

// For the thread that has launched it, in an attempt. This takes a lock that is never held for long, and
// shows the collective as the thread's open call.
void post_collective(const Collective& collective, std::span<const Part> parts, std::uint64_t correlation,
                     runtime::Profile* profile, runtime::Item launch);

// For the recorder, once the kernel has been reported.
std::optional<Described> take_collective(std::uint64_t correlation, bool has_ended);

// In the child of a fork.
void forget_collectives();

// Of zeros, or null.
template <class Row>
Row* add_row(runtime::Profile* profile) {
  const std::array<std::uint64_t, Row::number_names.size()> zeros{};
  return reinterpret_cast<Row*>(
      sonde_runtime_add_row(profile, runtime::table_id<Row>, zeros.data(), zeros.size(), nullptr, 0));
}

}  // namespace sonde::gpu
