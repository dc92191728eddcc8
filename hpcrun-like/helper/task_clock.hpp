#pragma once

#include <cstdint>

namespace sonde::runtime {

// Has each overflow of a perf event send the sampling signal to a thread. Returns 0 or a negated error
// number.
long route_overflows(int descriptor, int thread_id);

// perf's task clock on one thread, in user code alone. Only on the helper thread. All-zero memory is a closed
// one.
class TaskClock {
 public:
  // Both start it afresh with a period near the one asked for, and return that; 0 if they cannot.
  std::uint64_t open(int thread_id);
  std::uint64_t change_period();

  void close();
  bool is_open() const { return descriptor_ != 0; }

 private:
  std::uint64_t choose_period();

  int descriptor_;
  std::uint64_t share_to_mirror_;
};

}  // namespace sonde::runtime
