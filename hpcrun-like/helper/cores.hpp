// The cores that a thread may run on. Libraries bind threads long after the process has started.
#pragma once

#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/store/profile.hpp"

namespace sonde::runtime {

using CoreList = Text<1024>;  // as in "0-3,8"

// 0 is the calling thread.
CoreList binding_of(int thread_id);

// On the helper thread. 0 if the kernel does not tell.
std::uint64_t read_largest_cache_bytes();

// On the helper thread. Reading may be slow, so it is done before the thread is held.
class CoreLimits {
 public:
  explicit CoreLimits(int thread_id);
  void record(Profile& profile, std::uint64_t cpu_ns) const;

 private:
  Text<2 * sizeof(CoreList)> texts_;
};

}  // namespace sonde::runtime
