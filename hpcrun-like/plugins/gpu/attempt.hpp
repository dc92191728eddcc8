// Running out of memory without harm to the program.
//
// The GPU plug-ins use the standard containers, which throw. So whatever may allocate runs in an attempt, and
// no exception reaches the program, the vendor's library or the top of the collector's thread. One that is
// caught has left some change half made. The GPU is then measured no further, and the measurement keeps what
// that of a job killed at this instant would have.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "hpcrun-like/plugins/support/inside_sonde.hpp"

namespace sonde::gpu {

struct Shortage {
  std::atomic<bool> has_struck = false;
  std::atomic<std::uint64_t> missed_calls = 0;  // that have put work on a device since
};

inline constinit Shortage shortage;

inline bool has_given_up() { return shortage.has_struck.load(std::memory_order_relaxed); }

// Runs `step` inside Sonde. False if that has failed, or was left out because an earlier one had.
template <class Step>
bool attempt(Step step) {
  if (has_given_up()) return false;
  const runtime::InsideSonde inside;
  // Cancellation unwinds the thread, and the C library aborts if that is caught.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  bool has_succeeded = true;
  try {
    step();
  } catch (...) {
    has_succeeded = false;
    if (!shortage.has_struck.exchange(true))
      sonde_runtime_warn("from here on only the CPU is measured: no memory is left for the GPU's records");
  }
  pthread_setcancelstate(cancel_state, nullptr);
  return has_succeeded;
}

}  // namespace sonde::gpu
