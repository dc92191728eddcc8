#include "hpcrun-like/unwind/effect.hpp"

#include <algorithm>

namespace sonde::unwind {
namespace {

constexpr std::uint16_t first_operation = Move::operand_count;
// From here on, a term is some result that was not followed, such as an aligned stack pointer.
constexpr std::uint16_t first_unknown = 1024;

bool is_essential(unsigned number) {
  return number == Registers::stack_pointer || number == Registers::program_counter;
}

struct Result {
  Step step = Step::failed;
  Address value = 0;
};

Result compute(const Operation& operation, const Result& left, const Result& right, Memory& memory) {
  if (left.step != Step::done) return left;
  if (operation.kind == Operation::Kind::load) {
    Address word = 0;
    return memory.read(left.value + operation.offset, word) ? Result{Step::done, word} : Result{};
  }
  return {right.step,
          operation.kind == Operation::Kind::sum ? left.value + right.value : left.value - right.value};
}

}  // namespace

Step Epilogue::step(Memory& memory, Address thread_pointer, Registers& registers) const {
  Result terms[first_operation + max_operations];
  for (unsigned number = 0; number < Registers::count; ++number) {
    terms[number] = {registers.has(number) ? Step::done : Step::needs_register, registers.get(number)};
  }
  terms[Move::zero] = {Step::done, 0};
  if (thread_pointer != 0) terms[Move::thread_pointer] = {Step::done, thread_pointer};
  for (unsigned i = 0; i < operation_count; ++i) {
    const Operation& operation = operations[i];
    terms[first_operation + i] = compute(operation, terms[operation.left], terms[operation.right], memory);
  }
  Registers caller;
  for (unsigned i = 0; i < values.size(); ++i) {
    const unsigned number = arch::preserved[i];
    const Result result = values[i].term < first_unknown ? terms[values[i].term] : Result{};
    if (result.step == Step::done) caller.set(number, result.value + values[i].offset);
    if (result.step != Step::done && is_essential(number)) return result.step;
  }
  caller.set(Registers::program_counter, arch::strip_signature(caller.get(Registers::program_counter)));
  registers = caller;
  return Step::done;
}

bool Epilogue::operator==(const Epilogue& other) const {
  return values == other.values && operations == other.operations;
}

void Effect::reset() {
  for (std::uint16_t number = 0; number < Move::operand_count; ++number) values_[number] = {.term = number};
  stored_count_ = operation_count_ = 0;
  last_unknown_ = first_unknown;
}

Value Effect::new_unknown() {
  if (last_unknown_ == UINT16_MAX) last_unknown_ = first_unknown;
  return {.term = ++last_unknown_};
}

Value Effect::operate(const Operation& operation) {
  static_assert(first_operation + max_operations <= first_unknown);
  // The loads that matter most come last, so arithmetic leaves them room.
  const unsigned room = operation.kind == Operation::Kind::load ? max_operations : max_operations / 4;
  if (std::max(operation.left, operation.right) >= first_unknown || operation_count_ >= room)
    return new_unknown();
  operations_[operation_count_] = operation;
  return {.term = static_cast<std::uint16_t>(first_operation + operation_count_++)};
}

Value Effect::load(const Value& place) {
  for (unsigned i = 0; i < stored_count_; ++i) {
    if (stored_[i].place == place) return stored_[i].value;
  }
  return operate({Operation::Kind::load, place.term, Move::zero, place.offset});
}

// Registers are saved first, so it is later stores that are dropped for want of room.
void Effect::store(const Value& place, const Value& value) {
  unsigned index = 0;
  while (index < stored_count_ && stored_[index].place != place) ++index;
  if (index == max_stored) return;
  if (index == stored_count_) ++stored_count_;
  stored_[index] = {place, value};
}

void Effect::apply(const Instruction& instruction, std::int64_t end) {
  using Kind = Operation::Kind;
  values_[Registers::program_counter] = Value{.term = Registers::program_counter}.plus(end);
  for (unsigned i = 0; i < instruction.move_count; ++i) {
    const Move& move = instruction.moves[i];
    const Value source = values_[move.base].plus(move.offset);
    Value& data = values_[move.data];
    const std::int64_t offset = data.offset;
    switch (move.kind) {
      case Move::Kind::assign: data = source; break;
      case Move::Kind::add:
        data = operate({Kind::sum, data.term, source.term}).plus(offset + source.offset);
        break;
      case Move::Kind::subtract:
        data = operate({Kind::difference, data.term, source.term}).plus(offset - source.offset);
        break;
      case Move::Kind::load: data = load(source); break;
      case Move::Kind::store: store(source, data); break;
    }
  }
  for (arch::RegisterSet rest = instruction.clobbered; rest != 0; rest &= rest - 1) {
    values_[__builtin_ctzll(rest)] = new_unknown();
  }
}

// Returns the term's number in the epilogue.
std::uint16_t Effect::copy_term(std::uint16_t term, unsigned depth, Epilogue& epilogue) const {
  constexpr unsigned max_depth = 8;
  if (term < first_operation) return term;
  if (term >= first_unknown || depth == max_depth) return first_unknown;
  Operation operation = operations_[term - first_operation];
  operation.left = copy_term(operation.left, depth + 1, epilogue);
  operation.right = copy_term(operation.right, depth + 1, epilogue);
  unsigned index = 0;
  while (index < epilogue.operation_count && epilogue.operations[index] != operation) ++index;
  if (std::max(operation.left, operation.right) >= first_unknown || index == Epilogue::max_operations)
    return first_unknown;
  if (index == epilogue.operation_count) epilogue.operations[epilogue.operation_count++] = operation;
  return static_cast<std::uint16_t>(first_operation + index);
}

bool Effect::extract(Epilogue& epilogue) const {
  epilogue = {};
  for (unsigned i = 0; i < epilogue.values.size(); ++i) {
    const unsigned number = arch::preserved[i];
    const std::uint16_t term = copy_term(values_[number].term, 0, epilogue);
    if (term == first_unknown && is_essential(number)) return false;
    epilogue.values[i] = {term, values_[number].offset};
  }
  return true;
}

}  // namespace sonde::unwind
