// The instructions of hot code, as the builder stores them in sonde.db. They serve for every processor.
#pragma once

#include <cstdint>

#include "common/schema/rows.hpp"

namespace sonde::schema::code {

// Databases hold the numbers of these four, so new ones go at the end.
SONDE_NAMED_ENUM(InstructionSet, instruction_set_names, x86_64, aarch64)

SONDE_NAMED_ENUM(Operation, operation_names, other, move,
                 add,       // also a subtraction, a minimum or a maximum
                 multiply,  // also one that is fused with an addition
                 divide,    // also a square root
                 compare, logic, shuffle, convert, branch, call,
                 pause,  // tells the core that the thread is spinning
                 timer)  // reads the processor's clock

// How an address changes from one iteration of its loop to the next, from the cheapest to the dearest.
SONDE_NAMED_ENUM(Access, access_names, none,
                 unknown,  // outside a loop
                 stack, fixed, sequential,
                 strided,   // by a cache line or more, or by a variable
                 indirect,  // it was loaded, or is a hash
                 chased)    // it comes from what the same instruction loaded last time

// What an iteration needs of the one before.
SONDE_NAMED_ENUM(Dependence, dependence_names, none,
                 reduction,   // only a floating-point sum, minimum or maximum
                 recurrence)  // a result; also said of a loop that is too large to tell

// The length of a scalable vector, such as SVE's, is the processor's choice. Lanes and strides are stored as
// they are with the shortest.
inline constexpr unsigned least_scalable_bits = 128;

constexpr bool is_arithmetic(Operation operation) {
  return operation == Operation::add || operation == Operation::multiply || operation == Operation::divide;
}

struct FunctionRow {
  static constexpr std::string_view table = "code_functions";
  // `vector_bits` is the widest vector of the instruction sets that it uses, or 0.
  SONDE_NUMBERS(address, vector_bits, is_unoptimised, instruction_set);
  // `producer` is the compiler with its flags. `checks` is the flag that adds the checks that it has.
  SONDE_TEXTS(module, name, producer, checks);
};

// A function's instructions outside all loops have a row too, whose address is 0.
struct LoopRow {
  static constexpr std::string_view table = "code_loops";
  // `parent` is a row, or its own. Unless it `is_whole`, only the instructions near samples are stored.
  // `float_registers` has a bit for each vector register that its floating-point arithmetic uses.
  SONDE_NUMBERS(function, parent, address, is_whole, is_innermost, dependence, spins, float_registers);
};

struct FileRow {
  static constexpr std::string_view table = "code_files";
  SONDE_TEXTS(path);
};

// By function and address.
struct InstructionRow {
  static constexpr std::string_view table = "instructions";
  // `blamed` is the row of the instruction that a timer's sample here most likely interrupted. `lanes` is 1
  // unless it works on a vector. `is_check` marks the branch or the call with which a check ends. An address
  // in a loop is the sum of two general registers, each times its scale, of which one may rest while the loop
  // runs.
  SONDE_NUMBERS(loop, address, file, line, blamed, operation, is_float, element_bits, lanes, loads, stores,
                access, stride, is_check, moving_register, moving_scale, resting_register, resting_scale,
                is_scalable);
  SONDE_TEXTS(text, callee);
};

// How the cost at a context divides among instructions, over all profiles, in an arbitrary unit. `own` landed
// on the instruction, and `called` in what it calls.
struct CostRow {
  static constexpr std::string_view table = "instruction_costs";
  SONDE_NUMBERS(context, instruction, metric, own, called);
};

}  // namespace sonde::schema::code
