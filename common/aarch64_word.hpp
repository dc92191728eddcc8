// An instruction of AArch64 as the 32-bit word that it is. It calls nothing, so the signal handler may use
// it.
#pragma once

#include <cstdint>

namespace sonde {

struct Aarch64Word {
  std::uint32_t value = 0;  // 0 is permanently undefined

  bool is(std::uint32_t mask, std::uint32_t pattern) const { return (value & mask) == pattern; }
  unsigned field(unsigned lowest, unsigned width) const { return value >> lowest & ((1U << width) - 1); }
  std::int64_t signed_field(unsigned lowest, unsigned width) const {
    return static_cast<std::int32_t>(value << (32 - lowest - width)) >> (32 - width);
  }

  // The registers, by the names that Arm's manual gives their fields. 31 is the stack pointer or the zero
  // register, as the instruction has it.
  unsigned rd() const { return field(0, 5); }
  unsigned rn() const { return field(5, 5); }
  unsigned rt2() const { return field(10, 5); }
  unsigned rm() const { return field(16, 5); }

  bool is_adr() const { return is(0x9f000000, 0x10000000); }
  bool is_adrp() const { return is(0x9f000000, 0x90000000); }
  // What either of those two computes, if it lies at `address`.
  std::uint64_t computed_address(std::uint64_t address) const {
    constexpr std::uint64_t page = 4096;  // of `adrp`, whatever the kernel's is
    const auto distance = static_cast<std::uint64_t>(signed_field(5, 19) * 4 + field(29, 2));
    return is_adrp() ? (address / page + distance) * page : address + distance;
  }
};

}  // namespace sonde
