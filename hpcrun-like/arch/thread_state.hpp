// What the registers tell of a thread, on any processor.
#pragma once

#include <cstdint>

namespace sonde::arch {

struct OwnFrame {
  std::uint64_t pc;
  std::uint64_t sp;
  std::uint64_t bp;
};

struct RewoundCall {
  long number;
  std::uint64_t second_argument;
};

// One half of nearly every denormal double is a denormal float.
constexpr bool may_be_part_of_denormal(std::uint32_t word) {
  return (word & 0x7f800000) == 0 && (word & 0x007fffff) != 0;
}

}  // namespace sonde::arch
