#pragma once

#include <cstdint>
#include <optional>

namespace sonde::arch {

// At a rate of some GHz, which is not known. It does not wait for earlier instructions.
inline std::uint64_t time_stamp() { return __builtin_ia32_rdtsc(); }

// It faults unless a perf event's control page allows it.
inline std::optional<std::uint64_t> read_counter_register(std::uint32_t index) {
  std::uint32_t low = 0, high = 0;
  asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
  return std::uint64_t{high} << 32 | low;
}

}  // namespace sonde::arch
