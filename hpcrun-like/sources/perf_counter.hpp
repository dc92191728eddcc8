#pragma once

#include <linux/perf_event.h>

#include <cstdint>

namespace sonde::runtime {

// One perf event on the calling thread. It holds no descriptor: its mapping alone keeps the event alive, so
// the program cannot close it, and neither fork nor exec passes it on. All-zero memory is a closed counter.
class PerfCounter {
 public:
  struct Progress {
    std::uint64_t overflows = 0;
    std::uint64_t count = 0;  // scaled up if multiplexed
    bool multiplexed = false;
  };

  // With a period or frequency, each overflow sends the sampling signal. Returns 0 or an error number.
  int open(perf_event_attr attributes);
  void close();
  bool is_open() const { return page_ != nullptr; }

  // Up to the latest overflow, since the last call.
  Progress take_overflows();

  // For a software event that does not overflow: its count up to the thread's last context switch.
  std::uint64_t take_count();

 private:
  struct Reading {
    std::uint64_t count;
    std::uint64_t enabled_ns;
    std::uint64_t running_ns;
  };

  perf_event_mmap_page* page_;
  Reading last_;
};

}  // namespace sonde::runtime
