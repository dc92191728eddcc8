#include "hpcrun-like/unwind/expression.hpp"

#include <dwarf.h>

#include "hpcrun-like/unwind/cursor.hpp"

namespace sonde::unwind {
namespace {

constexpr unsigned max_operations = 256;  // an expression can loop

class Operands {
 public:
  bool failed() const { return failed_; }

  void push(Address value) {
    failed_ |= size_ == capacity;
    if (!failed_) values_[size_++] = value;
  }

  Address peek(unsigned depth) {
    failed_ |= depth >= size_;
    return failed_ ? 0 : values_[size_ - 1 - depth];
  }

  Address pop() {
    const Address value = peek(0);
    if (!failed_) --size_;
    return value;
  }

 private:
  static constexpr unsigned capacity = 16;

  Address values_[capacity] = {};
  unsigned size_ = 0;
  bool failed_ = false;
};

bool combine(std::uint8_t operation, Address left, Address right, Address& result) {
  const auto signed_left = static_cast<std::int64_t>(left);
  const auto signed_right = static_cast<std::int64_t>(right);
  switch (operation) {
    case DW_OP_and: result = left & right; break;
    case DW_OP_or: result = left | right; break;
    case DW_OP_xor: result = left ^ right; break;
    case DW_OP_plus: result = left + right; break;
    case DW_OP_minus: result = left - right; break;
    case DW_OP_mul: result = left * right; break;
    case DW_OP_shl: result = right < 64 ? left << right : 0; break;
    case DW_OP_shr: result = right < 64 ? left >> right : 0; break;
    case DW_OP_shra: result = signed_left >> (right < 64 ? right : 63); break;
    case DW_OP_eq: result = left == right; break;
    case DW_OP_ne: result = left != right; break;
    case DW_OP_lt: result = signed_left < signed_right; break;
    case DW_OP_le: result = signed_left <= signed_right; break;
    case DW_OP_gt: result = signed_left > signed_right; break;
    case DW_OP_ge: result = signed_left >= signed_right; break;
    case DW_OP_div:
      if (right == 0) return false;
      result = signed_right == -1 ? -left : signed_left / signed_right;
      break;
    case DW_OP_mod:
      if (right == 0) return false;
      result = left % right;
      break;
    default: return false;
  }
  return true;
}

bool read_constant(std::uint8_t operation, Cursor& code, Address& constant) {
  switch (operation) {
    case DW_OP_const1u: constant = code.fixed<std::uint8_t>(); break;
    case DW_OP_const1s: constant = (code.fixed<std::uint8_t>() ^ Address{0x80}) - 0x80; break;
    case DW_OP_const2u: constant = code.fixed<std::uint16_t>(); break;
    case DW_OP_const2s: constant = code.fixed<std::int16_t>(); break;
    case DW_OP_const4u: constant = code.fixed<std::uint32_t>(); break;
    case DW_OP_const4s: constant = code.fixed<std::int32_t>(); break;
    case DW_OP_const8u:
    case DW_OP_const8s: constant = code.fixed<std::uint64_t>(); break;
    case DW_OP_constu: constant = code.unsigned_leb(); break;
    case DW_OP_consts: constant = code.signed_leb(); break;
    default: constant = operation - DW_OP_lit0; return operation >= DW_OP_lit0 && operation <= DW_OP_lit31;
  }
  return true;
}

bool operate(std::uint8_t operation, Cursor& code, Memory& memory, Operands& stack) {
  Address value = 0;
  switch (operation) {
    case DW_OP_nop: break;
    case DW_OP_drop: stack.pop(); break;
    case DW_OP_dup: stack.push(stack.peek(0)); break;
    case DW_OP_over: stack.push(stack.peek(1)); break;
    case DW_OP_pick: stack.push(stack.peek(code.fixed<std::uint8_t>())); break;
    case DW_OP_neg: stack.push(-stack.pop()); break;
    case DW_OP_not: stack.push(~stack.pop()); break;
    case DW_OP_plus_uconst: stack.push(stack.pop() + code.unsigned_leb()); break;
    case DW_OP_swap: {
      const Address top = stack.pop();
      const Address second = stack.pop();
      stack.push(top);
      stack.push(second);
      break;
    }
    case DW_OP_skip:
    case DW_OP_bra: {
      const auto distance = code.fixed<std::int16_t>();
      if (operation == DW_OP_skip || stack.pop() != 0) code.jump(distance);
      break;
    }
    case DW_OP_deref:
    case DW_OP_deref_size: {
      const unsigned size = operation == DW_OP_deref ? 8 : code.fixed<std::uint8_t>();
      if (!memory.read(stack.pop(), value)) return false;
      stack.push(size >= 8 ? value : value & ((Address{1} << 8 * size) - 1));
      break;
    }
    default:
      if (!read_constant(operation, code, value)) {
        const Address right = stack.pop();
        if (!combine(operation, stack.pop(), right, value)) return false;
      }
      stack.push(value);
  }
  return true;
}

}  // namespace

Step evaluate(Range expression, const Registers& registers, Memory& memory, Address& value) {
  Cursor code(expression);
  Operands stack;
  stack.push(value);
  for (unsigned done = 0; !code.at_end(); ++done) {
    if (done == max_operations || stack.failed()) return Step::failed;
    const auto operation = code.fixed<std::uint8_t>();
    if (operation == DW_OP_bregx || (operation >= DW_OP_breg0 && operation <= DW_OP_breg31)) {
      const std::uint64_t number = operation == DW_OP_bregx ? code.unsigned_leb() : operation - DW_OP_breg0;
      const bool is_length = arch::is_vector_length(number);
      if (!is_length && !registers.has(number)) return Step::needs_register;
      stack.push((is_length ? memory.host().vector_bits() / 64 : registers.get(number)) + code.signed_leb());
    } else if (!operate(operation, code, memory, stack)) {
      return Step::failed;
    }
  }
  value = stack.pop();
  return code.failed() || stack.failed() ? Step::failed : Step::done;
}

}  // namespace sonde::unwind
