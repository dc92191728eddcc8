// Letting the program believe that it has blocked the sampling signal.
//
// siglongjmp, setcontext, a handler's return and Go all change the mask unseen, so a copy of it would go
// stale. The kernel therefore keeps the program's wish, in the bit of a signal that Linux never sends. The
// thread only remembers which of the two signals that bit stands for.
#pragma once

#include "hpcrun-like/base/sampling_signal.hpp"
#include "hpcrun-like/base/system.hpp"

namespace sonde::runtime {

inline constexpr SignalMask own_mask = mask_of(sampling_signal);
inline constexpr SignalMask stand_in_mask = mask_of(SIGSTKFLT);
inline constexpr SignalMask both_masks = own_mask | stand_in_mask;

// What the kernel gets for the program's mask.
constexpr SignalMask disguise(SignalMask mask) {
  return (mask & own_mask) != 0 ? (mask & ~own_mask) | stand_in_mask : mask;
}

// And back. `disguised` has those of the two signals that the program last blocked; none stands for both.
constexpr SignalMask reveal(SignalMask mask, SignalMask disguised) {
  if ((mask & stand_in_mask) == 0) return mask;
  return (mask & ~stand_in_mask) | (disguised != 0 ? disguised : both_masks);
}

}  // namespace sonde::runtime
