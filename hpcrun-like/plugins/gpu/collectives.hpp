// What NCCL's kernels do, from the launching thread to the stream on which they ran.
#pragma once

#include <optional>
#include <vector>

#include "common/schema/nccl.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::gpu {

struct Collective {
  std::uint64_t communicator = 0;
  std::uint64_t number = 0;  // among those of its operation there
  std::uint64_t made =
      0;  // of all operations there, with these; 0 for messages, which only two ranks know of
  std::uint64_t bytes = 0;
  std::uint32_t ranks = 0, rank = 0;
  schema::nccl::Operation operation{}, last_operation{};
};

// For the thread that has launched it, in an attempt. This takes a lock that is never held for long, and
// shows the collective as the thread's open call.
void post_collective(const Collective& collective, std::uint64_t correlation, runtime::Profile* profile,
                     runtime::Item launch);

// For the recorder, once the kernel has been reported.
std::optional<Collective> take_collective(std::uint64_t correlation, bool has_ended);

// In the child of a fork.
void forget_collectives();

// The rows of one stream.
class CollectiveLog {
 public:
  void add(runtime::Profile* profile, runtime::Item kernel, const Collective& collective, std::uint64_t ns);

 private:
  static constexpr std::size_t most_samples = 512;

  std::vector<schema::nccl::SampleRow*> samples_;  // a heap, with the highest key on top
};

}  // namespace sonde::gpu
