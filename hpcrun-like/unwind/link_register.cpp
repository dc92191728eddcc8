// Unwinding where a call leaves its return address in a register, as on AArch64.
//
// A function that calls others saves that register and the frame pointer side by side, as its frame record,
// and points the frame pointer there. A leaf saves nothing, and so does any function before its prologue.
//
// The kernel does not give a blocked thread's link register, so a leaf's caller is on no stack. But the
// caller's own return address is, and the call before that names the caller:
//
//   main:                 bl pthread_mutex_lock    <- the first return address on the stack
//   pthread_mutex_lock:   bl __lll_lock_wait       <- found by reading this function
//   __lll_lock_wait:      svc #0                   <- the program counter
//
// It is believed if the caller's CFI, at that call, has the return address just where it was found.
#include "hpcrun-like/unwind/unwinder.hpp"

namespace sonde::unwind {
namespace {

using Flow = Instruction::Flow;
using Kind = Location::Kind;

constexpr Address word_size = sizeof(Address);
constexpr Address stack_alignment = 16;
constexpr Address largest_frame = 64 << 10;
constexpr unsigned most_tail_calls = 3;

}  // namespace

// Stubs and veneers have no CFI.
Address Code::function_entered_by(const Instruction& instruction) {
  constexpr unsigned most_stubs = 3;
  Address target = target_of(instruction);
  for (unsigned stubs = 0; target != 0 && stubs <= most_stubs; ++stubs) {
    if (function_at(target) == target) return target;
    const Instruction first = instruction_at(target);
    target = first.flow == Flow::jump ? target_of(first) : target_of_stub(target);
  }
  return 0;
}

Address Code::function_called_before(Address return_address) {
  window_begin_ = no_window;
  bounds_ = {0, ~Address{0}};
  const Instruction call = instruction_at(return_address - arch::call_lengths[0]);
  return call.flow == Flow::call ? function_entered_by(call) : 0;
}

Code::Exit Code::next_exit(Address function, Address from) {
  bounds_ = {0, ~Address{0}};
  for (Address at = from;;) {
    const Instruction instruction = instruction_at(at);
    if (instruction.flow != Flow::next && function_at(at) != function) return {};
    at += instruction.length;
    if (instruction.flow == Flow::call) return {at, true};
    if ((instruction.flow == Flow::jump || instruction.flow == Flow::branch) &&
        function_at(instruction.target) != function)
      return {at, false, function_entered_by(instruction)};
  }
}

bool Unwinder::step_from_leaf(const Site& site, const Registers& registers, Position& at) {
  const Address cfa = at.sp + site.cfa_offset;
  if (!registers.has(Registers::link) ||
      (site.frame_pointer_offset != 0 && !memory_.read(cfa + site.frame_pointer_offset, at.bp)))
    return false;
  at = {arch::strip_signature(registers.get(Registers::link)), cfa, at.bp, Origin::return_address};
  return true;
}

// Of the frame that `pc` returns to, which is at `least` if its callee's frame ends with the return address.
// GCC's do not, but the caller's CFI says how far its own record, at `bp`, lies from its stack pointer.
Address Unwinder::stack_pointer_of(Address pc, Address bp, Address least) {
  if (!arch::has_link_register) return least;
  least = (least + stack_alignment - 1) / stack_alignment * stack_alignment;
  const Site& site = site_at(pc - 1);
  const bool has_record = site.rule == Rule::from_stack_pointer &&
                          site.return_slot.offset() == site.frame_pointer_offset + int{word_size};
  const Address sp = bp - site.frame_pointer_offset - site.cfa_offset;
  return has_record && bp >= least && sp >= least ? sp : least;
}

// For code without CFI that may not have saved its return address.
bool Unwinder::guess_by_link_register(State& state) {
  const Position at = state.position();
  if (!at.may_have_no_frame() || !state.registers.has(Registers::link)) return false;
  const Address pc = arch::strip_signature(state.registers.get(Registers::link));
  Address saved = 0;
  const bool is_saved = memory_.read(at.bp + word_size, saved) && arch::strip_signature(saved) == pc;
  // An address in generated code may be left from a call that has returned, and nothing would contradict it.
  if (module_at(pc - 1) == nullptr) return false;
  if (is_saved && guess_by_frame_pointer(state)) return true;
  State caller{.origin = Origin::return_address};
  caller.registers.set_only(pc, stack_pointer_of(pc, at.bp, at.sp), at.bp);
  if (!follow_trail(caller, module_at(at.pc) != nullptr ? at.pc : 0, false).is_viable()) return false;
  state = caller;
  return true;
}

// Whether the frame that `pc` returns to may have its own return address this far above its stack pointer.
bool Unwinder::keeps_return_address_at(Address pc, Address slot_offset) {
  if (!describe(pc - 1)) return false;
  const Location& cfa = description_.row.cfa;
  const Location& saved = description_.row.registers[Registers::program_counter];
  const bool has_fixed_size = cfa.kind == Kind::is_offset && cfa.number == Registers::stack_pointer;
  return saved.kind == Kind::saved_at_offset &&
         (!has_fixed_size || static_cast<Address>(cfa.value + saved.value) == slot_offset);
}

// Of several calls that fit equally, the first stands for the frame.
void Unwinder::find_call_of_leaf(Address function, Address leaf, Address slot_offset, unsigned depth,
                                 CallOfLeaf& best) {
  best.may_leave_unseen |= function == 0 || depth > most_tail_calls;
  if (function == 0 || depth > most_tail_calls) return;
  for (Code::Exit exit{function}; !(best.link == Link::certain && best.has_rival) &&
                                  (exit = code_.next_exit(function, exit.end)).end != 0;) {
    if (!exit.is_call) {
      find_call_of_leaf(exit.function, leaf, slot_offset, depth + 1, best);
    } else if (keeps_return_address_at(exit.end, slot_offset)) {
      const Link found = link(exit.end, leaf);
      if (found < Link::possible) continue;
      best.has_rival |= found == best.link && exit.end != best.return_address;
      if (found > best.link) best = {exit.end, found, best.may_leave_unseen};
    }
  }
}

Unwinder::CallOfLeaf Unwinder::call_of_leaf(Address outer_return_address, Address leaf, Address slot_offset) {
  KnownCallOfLeaf wanted{outer_return_address, static_cast<std::uint32_t>(leaf),
                         static_cast<std::uint32_t>(slot_offset)};
  KnownCallOfLeaf& known =
      calls_of_leaves_[slot_of(outer_return_address + leaf + slot_offset) % max_calls_of_leaves];
  if (known.outer_return_address != outer_return_address || known.leaf != wanted.leaf ||
      known.slot_offset != wanted.slot_offset) {
    find_call_of_leaf(code_.function_called_before(outer_return_address), leaf, slot_offset, 0, wanted.call);
    known = wanted;
  }
  return known.call;
}

bool Unwinder::step_without_link_register(State& state) {
  if (!arch::has_link_register) return false;
  const Address leaf = description_.function;
  State caller = state;
  caller.registers.set(Registers::link, 0);
  if (step_by_cfi(caller) != Step::done) return false;
  const Address sp = caller.position().sp;
  bool has_passed_a_frame = false;
  for (Address slot = sp, pc = 0; slot < sp + largest_frame && memory_.read(slot, pc); slot += word_size) {
    pc = arch::strip_signature(pc);
    if (link(pc, 0) < Link::possible) continue;
    const CallOfLeaf call = call_of_leaf(pc, leaf, slot - sp);
    State supposed = caller;
    if (call.return_address != 0) {
      supposed.registers.set(Registers::program_counter, call.return_address);
      if (site_at(call.return_address - 1).rule == Rule::from_frame_pointer)
        supposed.registers.set(Registers::frame_pointer, slot - word_size);
      if (!follow_trail(supposed, leaf, false).is_viable()) continue;
    } else {
      // The caller was itself called through a pointer, and so has no name. The path goes on without it.
      Address bp = 0;
      if (has_passed_a_frame || slot == sp || !memory_.read(slot - word_size, bp) || bp <= slot) continue;
      supposed.registers.set_only(pc, stack_pointer_of(pc, bp, slot + word_size), bp);
      has_passed_a_frame = follow_trail(supposed, 0, false).end == Trail::End::at_root;
      if (!has_passed_a_frame || !call.may_leave_unseen) continue;
    }
    doubtful_call_ = call.has_rival ? call.return_address : 0;
    state = supposed;
    return true;
  }
  return false;
}

// The function is known and its call is not, so the frame gets the line of none of them.
void Unwinder::move_doubtful_call_to_entry(Path& path, std::uint32_t first) {
  const Site& site = site_at(doubtful_call_ - 1);
  doubtful_call_ = 0;
  for (std::uint32_t depth = first; depth < path.size; ++depth) {
    Frame& frame = path.frames[depth];
    if (frame.address != site.address || frame.module != site.module) continue;
    frame.address -= static_cast<std::uint32_t>(site.key) - site.function;
    return;
  }
}

}  // namespace sonde::unwind
