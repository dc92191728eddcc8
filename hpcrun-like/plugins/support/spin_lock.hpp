#pragma once

#include <atomic>

#include "hpcrun-like/arch/threads.hpp"
#include "hpcrun-like/base/system.hpp"

namespace sonde::runtime {

// For short stretches outside the signal handler. Unlike a mutex, it may be reset in the child of a fork.
class SpinLock {
 public:
  void lock() {
    constexpr unsigned spins_before_sleeping = 200;
    // Sleeping, unlike yielding, lets a holder of lower priority run.
    constexpr timespec moment = to_timespec(20'000);
    for (unsigned spins = 0; taken_.exchange(true, std::memory_order_acquire);) {
      while (taken_.load(std::memory_order_relaxed)) {
        arch::pause_spinning();
        if (++spins > spins_before_sleeping) system_call(SYS_nanosleep, &moment, nullptr);
      }
    }
  }
  bool try_lock() { return !taken_.exchange(true, std::memory_order_acquire); }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

}  // namespace sonde::runtime
