// A machine instruction, as far as unwinding cares.
#pragma once

#include <cstdint>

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
    in_memory,  // `target` is where the address is kept, as in a GOT
    computed,
  };

  Flow flow = Flow::next;
  Target target_kind = Target::direct;
  bool is_padding = false;
  std::uint8_t length = 0;
  std::uint8_t move_count = 0;
  Move moves[3];
  std::uint32_t clobbered = 0;  // a bit for each register that it writes in any other way, after the moves
  std::uint64_t target = 0;
};

// `bytes` has `max_length` of them. What is no instruction has the flow `stop`.
Instruction decode(const std::uint8_t* bytes, std::uint64_t address);

// Whether a return address follows a call that names its target, and not one through a pointer.
inline bool follows_direct_call(const void* return_address) {
  constexpr std::uint8_t opcode = 0xe8;
  return *(static_cast<const std::uint8_t*>(return_address) - call_lengths[0]) == opcode;
}

// Whether `bytes` ask the kernel to return from a signal handler.
inline constexpr unsigned signal_return_length = 9;
bool is_signal_return(const std::uint8_t* bytes);

// What is left to do for a function that jumps to another, which returns in its place.
Instruction plain_return();

}  // namespace sonde::arch
