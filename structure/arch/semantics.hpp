// What one instruction does, as far as the study of a hot loop needs to know, for any processor.
#pragma once

#include <cstdint>
#include <optional>

#include "structure/machine_code.hpp"

namespace sonde::structure {

// A bit for each register: the general ones from bit 0, then the flags, then the vector registers. The stack
// pointer has none.
using Registers = std::uint64_t;
inline constexpr unsigned register_count = 64, flags_register = 31, first_vector_register = 32;
inline constexpr Registers flags_bit = Registers{1} << flags_register;

struct MemoryOperand {
  Registers base = 0;
  Registers index = 0;
  unsigned scale = 1;
  std::int64_t offset = 0;  // the whole address, if that is known
  bool is_on_stack = false;
  unsigned bytes = 0;
  // What the access also adds to its base, which is not among `writes`. 0 if that is another register.
  std::optional<std::int64_t> writeback;

  bool has_registers_of(const MemoryOperand& other) const {
    return base == other.base && index == other.index && scale == other.scale &&
           is_on_stack == other.is_on_stack;
  }
};

struct Semantics : Work {
  Registers reads = 0;    // as values, and not for an address
  Registers factors = 0;  // those of them that it does more with than add or copy
  Registers writes = 0;
  MemoryOperand memory;  // if it loads or stores
  // It adds a constant to one general register; 0 if it adds another register.
  std::optional<std::int64_t> step;
  Registers frame_pointer = 0;  // if it makes that one
  unsigned vector_bits = 0;     // the widest vector of its instruction set
  bool makes_frame = false;     // in the way that unoptimised code does
  bool may_save = false;        // it moves one of the caller's registers to or from the stack, or a spilt one
  bool is_atomic = false;
  bool is_unknown = false;  // to the decoder, so that its registers are too
};

}  // namespace sonde::structure
