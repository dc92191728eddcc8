// Unwinding when a rule needs a register that is not known. Of a blocked thread only the program counter and
// the stack pointer can be had, and often no inner frame has saved the frame pointer.
//
// The register points into the frame, and the prologue says how far above the stack pointer. If the
// function has an `alloca` anywhere, or an alignment, it only says how far at least, and the stack is
// searched from there. The gap is full of frames that earlier calls left behind. Their trails fail where they
// meet the live frames, since the call there leads to another function. Only a call through a pointer fits
// both: it may have led straight to the function, and all below it be remains. So a path with such a call is
// given up, unless no pointer can lead to the function.
#include <algorithm>
#include <span>

#include "hpcrun-like/unwind/unwinder.hpp"

namespace sonde::unwind {
namespace {

constexpr Address word_size = sizeof(Address);
constexpr Address longest_scan = 64 << 20;
constexpr Address longest_scan_elsewhere = 64 << 10;  // off the thread's stack, reading takes system calls
constexpr std::uint32_t max_links_per_scan = 2048;    // and so does reading code

}  // namespace

struct Unwinder::Need {
  Address function = 0;
  Location cfa;
  Location return_address;

  bool is_offset() const { return cfa.kind == Location::Kind::is_offset; }
  bool has_return_slot() const {
    return is_offset() && return_address.kind == Location::Kind::saved_at_offset;
  }
  // Compilers write an expression only for a realigned stack, and base it on the frame pointer.
  unsigned number() const { return is_offset() ? cfa.number : Registers::frame_pointer; }
};

// Takes `state` to its caller as if the register had this value.
Unwinder::Trail Unwinder::suppose(const Need& need, Address value, bool is_scanned, State& state) {
  state.registers.set(need.number(), value);
  if (step_by_cfi(state) != Step::done || state.position().sp <= value) return {};
  return follow_trail(state, need.function, is_scanned);
}

PointerCall Unwinder::pointer_call_to(Address function) {
  const Module* module = module_at(function);
  if (module != nullptr && options_.is_called_by_name != nullptr && options_.is_called_by_name(module->id))
    return PointerCall::never;
  for (const KnownTarget& known : std::span(targets_, target_count_)) {
    if (known.function == function) return known.pointer_call;
  }
  if (target_count_ == max_targets) return PointerCall::directly;
  targets_[target_count_] = {function, code_.pointer_call_to(function)};
  return targets_[target_count_++].pointer_call;
}

bool Unwinder::frame_may_grow(const Need& need) {
  KnownFrame& known = known_frames_[slot_of(need.function) % max_known_frames];
  if (known.function != need.function) {
    has_known_frames_ = true;
    known = {need.function, code_.frame_may_grow(need.number(), need.function)};
  }
  return known.may_grow;
}

bool Unwinder::scan_for_register(const Need& need, Address first, State& state) {
  const State callee = state;
  const Address end =
      stack_.holds(first) ? std::min(stack_.end, first + longest_scan) : first + longest_scan_elsewhere;
  Link best = Link::no_call;
  bool is_believed = false;
  links_read_ = 0;
  for (Address value = first; value < end && links_read_ < max_links_per_scan; value += word_size) {
    // Most words can be dismissed without interpreting CFI.
    if (need.has_return_slot()) {
      Address word = 0;
      if (!memory_.read(value + need.cfa.value + need.return_address.value, word)) break;
      word = arch::strip_signature(word);
      const Link needed = best == Link::no_call ? Link::possible : Link::certain;
      if (word == 0 || (word != options_.roots.coroutine_exit && link(word, need.function) < needed))
        continue;
    }
    State caller = callee;
    const Trail trail = suppose(need, value, true, caller);
    if (!trail.is_viable()) continue;
    if (trail.first_link == Link::certain) {
      const bool is_rival = best == Link::certain && caller.position().sp != state.position().sp;
      // Remains would have to lie, to the word, where the frame ends if it has not grown. That outweighs a
      // mere tail call, such as the one that the loader has to `_dl_relocate_object`.
      const PointerCall harmless = value == first ? PointerCall::by_tail_call : PointerCall::never;
      if (is_rival || (trail.has_open_link && pointer_call_to(need.function) > harmless)) return false;
      if (best != Link::certain) state = caller;
      best = Link::certain;
      is_believed = true;
      value = std::max(value, trail.recursion_end);
    } else if (best == Link::no_call && trail.recursion_end == 0) {
      // With recursion, these would be the remains of a call that the function made before its frame grew.
      state = caller;
      best = Link::possible;
      is_believed = trail.end == Trail::End::at_root && !trail.has_open_link;
    }
  }
  return is_believed;
}

bool Unwinder::step_without_register(State& state) {
  const Position at = state.position();
  if (!describe(at.key())) return false;
  const Need need{description_.function, description_.row.cfa,
                  description_.row.registers[Registers::program_counter]};
  if (at.may_have_no_frame() && need.return_address.kind == Location::Kind::in_register &&
      need.return_address.number == Registers::link && !state.registers.has(Registers::link))
    return step_without_link_register(state);
  if (need.number() >= Registers::count || state.registers.has(need.number())) return false;

  const Code::Distance distance = code_.distance_to(need.number(), need.function, at.pc);
  if (distance.foreseen && !frame_may_grow(need)) {
    State caller = state;
    const Trail trail = suppose(need, at.sp + *distance.foreseen, false, caller);
    if (trail.is_viable() && (distance.foreseen == distance.least || trail.first_link == Link::certain)) {
      state = caller;
      return true;
    }
  }
  return scan_for_register(need, at.sp + distance.least, state);
}

}  // namespace sonde::unwind
