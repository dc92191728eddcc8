#pragma once

#include "hpcrun-like/base/system.hpp"

namespace sonde::runtime {

// The helper thread sleeps while this is 0.
inline constinit std::atomic<std::uint32_t> helper_bell = 0;

inline void ring_helper() {
  if (helper_bell.exchange(1) == 0) wake_sleepers(helper_bell);
}

}  // namespace sonde::runtime
