#pragma once

#include <csignal>

namespace sonde::runtime {

// Programs seldom use it, and it is ignored by default: one that outlives Sonde's handler, across an exec or
// after a reset by a bare system call, does no harm.
inline constexpr int sampling_signal = SIGURG;

}  // namespace sonde::runtime
