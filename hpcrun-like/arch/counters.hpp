#pragma once

#include <cstdint>

namespace sonde::arch {

// It faults unless a perf event's control page allows it.
inline std::uint64_t read_counter_register(std::uint32_t index) {
  std::uint32_t low = 0, high = 0;
  asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
  return std::uint64_t{high} << 32 | low;
}

}  // namespace sonde::arch
