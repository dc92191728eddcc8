// Whether a call through a pointer can lead to a function. It can only if the function's module takes its
// address, or that of a function which jumps to it: in data, in the table of exported symbols, or in an
// instruction. The module's bytes are searched for all three. A chance match only errs on the safe side.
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

// Of the instruction that ends at `end`.
bool Code::is_call_or_jump(Address end, Address target, Reached& reached) {
  for (const unsigned length : arch::call_lengths) {  // jumps have no others
    const Instruction instruction = instruction_at(end - length);
    if (instruction.length != length || instruction.flow == Instruction::Flow::next ||
        instruction.target_kind != Instruction::Target::direct || instruction.target != target)
      continue;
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
      if (!is_call_or_jump(at + length, function, reached) && kind == Kind::distance) return true;
    } else {
      (kind == Kind::page ? names_page : names_offset) = function_at(at);
      if (names_page && names_page == names_offset) return true;
    }
  }
  return false;
}

bool Code::may_be_called_by_pointer(Address function) {
  const Module* found = modules_->find(*host_, function);
  if (found == nullptr || found->image.end - found->image.begin > largest_searched_image) return true;
  const Module module = *found;
  window_begin_ = no_window;
  bounds_ = module.code;
  Reached reached;
  reached.add(function);
  for (unsigned next = 0; next < reached.count && reached.is_whole; ++next) {
    if (is_address_taken(module, reached.functions[next], reached)) return true;
  }
  return !reached.is_whole;
}

}  // namespace sonde::unwind
