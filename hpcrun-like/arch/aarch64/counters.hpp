#pragma once

#include <cstdint>
#include <optional>

namespace sonde::arch {

// The generic timer counts at 25 MHz to 1 GHz, and is scaled to between 2 and 4 GHz.
inline std::uint64_t time_stamp() {
  std::uint64_t count = 0, hertz = 0;
  asm volatile("mrs %0, cntvct_el0\nmrs %1, cntfrq_el0" : "=r"(count), "=r"(hertz));
  return count << __builtin_clz(static_cast<std::uint32_t>(hertz) | 1);
}

// The kernel allows it only to events that ask, where root has set perf_user_access. Sonde's do not ask.
inline std::optional<std::uint64_t> read_counter_register(std::uint32_t /*index*/) { return std::nullopt; }

}  // namespace sonde::arch
