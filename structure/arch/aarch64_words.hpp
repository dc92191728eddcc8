// AArch64's instructions as the 32-bit words that they are.
#pragma once

#include <cstdint>
#include <cstring>

#include "structure/elf/elf_file.hpp"

namespace sonde::structure::aarch64 {

inline constexpr std::uint64_t word_size = 4;
inline constexpr unsigned stack_pointer = 31;  // as a base; elsewhere this number is the zero register

struct Word {
  std::uint32_t value = 0;  // 0 is permanently undefined

  static Word first_of(Bytes code) {
    Word word;
    if (code.size() >= word_size) std::memcpy(&word.value, code.data(), word_size);
    return word;
  }
  static Word at(const ElfFile& file, std::uint64_t address) { return first_of(file.at(address)); }

  bool is(std::uint32_t mask, std::uint32_t pattern) const { return (value & mask) == pattern; }
  unsigned field(unsigned lowest, unsigned width) const { return value >> lowest & ((1U << width) - 1); }
  std::int64_t signed_field(unsigned lowest, unsigned width) const {
    return static_cast<std::int32_t>(value << (32 - lowest - width)) >> (32 - width);
  }

  // The registers, by the names that Arm's manual gives their fields.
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

  // add Xd, Xn, #immediate
  bool adds_immediate() const { return is(0xff800000, 0x91000000); }
  std::uint64_t immediate() const { return field(10, 12) << 12 * field(22, 1); }

  // ldr Xt, [Xn, #offset]
  bool loads_pointer() const { return is(0xffc00000, 0xf9400000); }
  std::uint64_t pointer_offset() const { return field(10, 12) * sizeof(std::uint64_t); }

  // Whether it is arithmetic or a load whose result is in that general register.
  bool defines(unsigned number) const {
    const bool is_conditional_comparison = is(0x1fe00000, 0x1a400000);
    if (is(0x1c000000, 0x10000000) || is(0x0e000000, 0x0a000000))
      return rd() == number && !is_conditional_comparison;
    if (is(0x3e400000, 0x28400000)) return rd() == number || rt2() == number;  // a pair
    return is(0x3e000000, 0x38000000) && field(22, 2) != 0 && rd() == number;
  }
};

}  // namespace sonde::structure::aarch64
