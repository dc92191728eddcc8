// A machine instruction, as far as unwinding cares.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "hpcrun-like/arch/abi.hpp"

namespace sonde::arch {

// Moving or adding whole registers, with a constant offset: all that prologues and epilogues do.
struct Move {
  enum class Kind : std::uint8_t {
    assign,    // data = base + offset
    add,       // data += base + offset
    subtract,  // data -= base + offset
    load,      // data = memory[base + offset]
    store,     // memory[base + offset] = data
  };

  // Operands beside the registers. The program counter stands at the instruction's end.
  static constexpr std::uint8_t zero = register_count;
  static constexpr std::uint8_t thread_pointer = zero + 1;
  static constexpr std::uint8_t scratch = zero + 2;
  static constexpr std::uint8_t operand_count = zero + 3;

  Kind kind = Kind::assign;
  std::uint8_t data = 0;
  std::uint8_t base = 0;
  std::int32_t offset = 0;
};

struct Instruction {
  static constexpr unsigned max_length = longest_instruction;

  enum class Flow : std::uint8_t { next, branch, jump, call, function_return, stop };
  enum class Target : std::uint8_t {
    direct,
    in_memory,  // `target` is where the address is kept, as in a GOT; 0 if that is not known
    computed,
  };

  Flow flow = Flow::next;
  Target target_kind = Target::direct;
  bool is_padding = false;
  std::uint8_t length = 0;
  std::uint8_t move_count = 0;
  Move moves[3];
  RegisterSet clobbered = 0;  // a bit for each register that it writes in any other way, after the moves
  std::uint64_t target = 0;
};

// `bytes` has `max_length` of them. What is no instruction has the flow `stop`.
Instruction decode(const std::uint8_t* bytes, std::uint64_t address);

// Whether a return address follows a call that names its target, and not one through a pointer.
inline bool follows_direct_call(const void* return_address) {
  const auto* end = static_cast<const std::uint8_t*>(return_address);
  return (*(end - direct_call.distance) & direct_call.mask) == direct_call.opcode;
}

// Whether `bytes` ask the kernel to return from a signal handler.
inline bool is_signal_return(const std::uint8_t* bytes) {
  return std::mismatch(std::begin(signal_return_code), std::end(signal_return_code), bytes).first ==
         std::end(signal_return_code);
}

// How the bytes at some place in code may refer to a function. They need not start an instruction.
struct Mention {
  enum class Kind : std::uint8_t {
    none,
    address,
    jump,      // if they are the end of a call or a jump
    distance,  // likewise, and otherwise of an instruction that takes the address
    page,      // these two are the halves of an address
    offset_in_page,
  };

  Kind kind = Kind::none;
  unsigned length = 0;
};

Mention mention_of(std::uint64_t function, const std::uint8_t* bytes, std::uint64_t address);

// What is left to do for a function that jumps to another, which returns in its place.
Instruction plain_return();

}  // namespace sonde::arch
