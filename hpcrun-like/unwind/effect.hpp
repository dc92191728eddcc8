// What a run of instructions does to the registers, in terms of their values before it.
#pragma once

#include <array>
#include <iterator>

#include "hpcrun-like/arch/instruction.hpp"
#include "hpcrun-like/unwind/cfi.hpp"
#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::unwind {

using arch::Instruction;
using arch::Move;

// A term plus a constant. The first terms are the registers as they were, and later ones are `Operation`s.
struct Value {
  std::uint16_t term = 0;
  std::int32_t offset = 0;

  Value plus(std::int64_t more) const { return {term, static_cast<std::int32_t>(offset + more)}; }
  bool operator==(const Value&) const = default;
};

struct Operation {
  enum class Kind : std::uint8_t {
    load,  // memory[left + offset]
    sum,
    difference,
  };

  Kind kind = Kind::load;
  std::uint16_t left = 0;
  std::uint16_t right = 0;
  std::int32_t offset = 0;

  bool operator==(const Operation&) const = default;
};

// The caller's registers, in terms of those at some instruction.
struct Epilogue {
  static constexpr unsigned max_operations = 16;

  std::array<Value, std::size(arch::preserved)> values{};
  std::array<Operation, max_operations> operations{};
  unsigned operation_count = 0;

  // `thread_pointer` is 0 if it is not known.
  Step step(Memory& memory, Address thread_pointer, Registers& registers) const;
  bool operator==(const Epilogue& other) const;
};

class Effect {
 public:
  void reset();

  // `end` is how far the instruction's end lies from the start of the run.
  void apply(const Instruction& instruction, std::int64_t end);

  const Value& value_of(unsigned number) const { return values_[number]; }

  // For a run that ends in a return. False if the way to the caller's frame was not followed.
  bool extract(Epilogue& epilogue) const;

 private:
  struct Stored {
    Value place;
    Value value;
  };

  static constexpr unsigned max_stored = 48;
  static constexpr unsigned max_operations = 512;

  Value new_unknown();
  Value operate(const Operation& operation);
  Value load(const Value& place);
  void store(const Value& place, const Value& value);
  std::uint16_t copy_term(std::uint16_t term, unsigned depth, Epilogue& epilogue) const;

  Value values_[Move::operand_count];
  Stored stored_[max_stored];
  unsigned stored_count_ = 0;
  unsigned operation_count_ = 0;
  std::uint16_t last_unknown_ = 0;
  Operation operations_[max_operations];
};

}  // namespace sonde::unwind
