// Whether a call through a pointer can lead to a function. It can only if the function's module takes its
// address, or that of a function which jumps to it: in data, in the table of exported symbols, or in an
// instruction. The module's bytes are searched for all three. A chance match would lose a path, so
// one in code must be the operand of a real jump, or of an instruction that takes an address.
#include <algorithm>

#include "hpcrun-like/unwind/code.hpp"

namespace sonde::unwind {
namespace {

constexpr Address largest_searched_image = 8 << 20;

}  // namespace

// A function, and those that jump to it.
struct Code::Reached {
  static constexpr unsigned capacity = 4;

  Address functions[capacity] = {};
  unsigned count = 0;
  bool is_whole = true;

  void add(Address function) {
    if (std::find(functions, functions + count, function) != functions + count) return;
    is_whole &= function != 0 && count < capacity;
    if (is_whole) functions[count++] = function;
  }
};

// True if that cannot be told.
bool Code::is_start_of_instruction(Address address) {
  Address at = function_at(address);
  if (at == 0) return true;
  while (at < address) at += instruction_at(at).length;
  return at == address;
}

// Only x86-64 names an address by its distance, in `lea distance(%rip), %register`.
bool Code::is_lea_before(Address operand) {
  constexpr std::uint8_t lea = 0x8d, addressing_bits = 0xc7, from_program_counter = 0x05;
  const std::uint8_t* bytes = bytes_at(operand - 2);
  return bytes != nullptr && bytes[0] == lea && (bytes[1] & addressing_bits) == from_program_counter;
}

// Of the instruction that ends at `end`.
bool Code::is_call_or_jump(Address end, Address target, Reached& reached) {
  for (const unsigned length : arch::call_lengths) {  // jumps have no others
    const Instruction instruction = instruction_at(end - length);
    if (instruction.length != length || instruction.flow == Instruction::Flow::next ||
        instruction.target_kind != Instruction::Target::direct || instruction.target != target)
      continue;
    // A short jump is two bytes, which lie by chance near one function in twenty.
    if (length < sizeof(std::int32_t) && !is_start_of_instruction(end - length)) continue;
    if (instruction.flow != Instruction::Flow::call) reached.add(function_at(end - length));
    return true;
  }
  return false;
}

bool Code::is_address_taken(const Module& module, Address function, Reached& reached) {
  using Kind = arch::Mention::Kind;
  // The last functions to have either half of the address. Only both in one function count.
  std::optional<Address> names_page, names_offset;
  for (Address at = module.image.begin; at < module.image.end; ++at) {
    const std::uint8_t* bytes = bytes_at(at);
    if (bytes == nullptr) {
      at |= window_size - 1;
      continue;
    }
    Address word = 0;
    __builtin_memcpy(&word, bytes, sizeof word);
    if (at % sizeof word == 0 && (word == function || word == function - module.bias)) return true;
    if (!module.code.holds(at)) {
      at |= sizeof word - 1;
      continue;
    }
    const auto [kind, length] = arch::mention_of(function, bytes, at);
    if (kind == Kind::none) [[likely]]
      continue;
    if (kind == Kind::address) return true;
    if (kind == Kind::jump || kind == Kind::distance) {
      if (!is_call_or_jump(at + length, function, reached) && kind == Kind::distance && is_lea_before(at))
        return true;
    } else {
      (kind == Kind::page ? names_page : names_offset) = function_at(at);
      if (names_page && names_page == names_offset) return true;
    }
  }
  return false;
}

PointerCall Code::pointer_call_to(Address function) {
  const Module* found = modules_->find(*host_, function);
  if (found == nullptr || found->image.end - found->image.begin > largest_searched_image)
    return PointerCall::directly;
  const Module module = *found;
  window_begin_ = no_window;
  bounds_ = module.code;
  Reached reached;
  reached.add(function);
  for (unsigned next = 0; next < reached.count && reached.is_whole; ++next) {
    if (is_address_taken(module, reached.functions[next], reached))
      return next == 0 ? PointerCall::directly : PointerCall::by_tail_call;
  }
  return reached.is_whole ? PointerCall::never : PointerCall::by_tail_call;
}

}  // namespace sonde::unwind
