// Unwinding through code that has no CFI: hand-written assembly, and code generated at run time.
//
// A word on the stack is taken for the return address only if it follows a call instruction, and if CFI leads
// from there to the root. That rules out nearly all addresses left over from earlier calls.
#include <algorithm>

#include "hpcrun-like/unwind/unwinder.hpp"

namespace sonde::unwind {
namespace {

constexpr unsigned scan_words = 128;
constexpr unsigned saved_register_words = 6;  // a function pushes rbp among its first six
constexpr unsigned max_lookahead = 256;
constexpr Address lowest_code = 0x10000;
constexpr Address highest_code = Address{1} << 56;

// The length of `call r/m64` with this ModRM byte and, if it has one, SIB byte.
unsigned indirect_call_length(std::uint8_t modrm, std::uint8_t sib) {
  const unsigned mode = modrm >> 6;
  const bool has_sib = mode != 3 && (modrm & 7) == 4;
  const unsigned base = (has_sib ? sib : modrm) & 7;
  const unsigned displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
  return 2 + (has_sib ? 1 : 0) + displacement;
}

}  // namespace

void Unwinder::forget_verdicts() {
  if (verdicts_asked_ > 0) std::ranges::fill(verdicts_, 0);
  verdicts_asked_ = 0;
}

// Reading code takes a system call, so the verdicts are kept. Not for long: generated code gets replaced.
bool Unwinder::follows_call(Address pc) {
  constexpr std::uint32_t lifetime = 1 << 15;
  if (pc < lowest_code || pc >= highest_code || stack_.holds(pc)) return false;
  if (verdicts_asked_ == lifetime) forget_verdicts();
  ++verdicts_asked_;
  Address& verdict = verdicts_[slot_of(pc) % max_verdicts];
  if (verdict / 2 != pc) verdict = 2 * pc + (read_call_before(pc) ? 1 : 0);
  return verdict % 2 == 1;
}

bool Unwinder::read_call_before(Address pc) {
  constexpr std::uint8_t direct_call = 0xe8;
  constexpr unsigned direct_length = 5;
  constexpr unsigned longest = 7;
  std::uint8_t before[longest + 1] = {};
  if (!host_->copy(pc - longest, before, longest)) return false;
  if (before[longest - direct_length] == direct_call) return true;
  for (unsigned length = 2; length <= longest; ++length) {
    const std::uint8_t* call = before + longest - length;
    const bool is_indirect_call = call[0] == 0xff && (call[1] >> 3 & 7) == 2;
    if (is_indirect_call && indirect_call_length(call[1], call[2]) == length) return true;
  }
  return false;
}

// True also where the trail cannot be checked further without another guess.
bool Unwinder::leads_to_root(Position at) {
  for (unsigned depth = 0; depth < max_lookahead; ++depth) {
    const Site site = site_at(at.key());
    if (site.rule == Rule::missing) return follows_call(at.pc);
    if (site.rule > Rule::from_frame_pointer) return true;
    if (!step_compactly(site, at)) return false;
    if (site.rule == Rule::from_frame_pointer && !follows_call(at.pc)) return false;
  }
  return true;
}

bool Unwinder::guess_by_scan(unsigned first_word, unsigned end_word, Position& at) {
  for (unsigned word = first_word; word < end_word; ++word) {
    const Address slot = at.sp + word * sizeof(Address);
    Position caller{0, slot + sizeof slot, at.bp, Origin::return_address};
    if (!memory_.read(slot, caller.pc)) return false;
    if (!follows_call(caller.pc)) continue;
    // The caller's rbp is either untouched or was pushed. Of those that work, the lowest skips no frame.
    bool found = leads_to_root(caller);
    for (unsigned pushed = 1; pushed <= saved_register_words && pushed <= word; ++pushed) {
      Position other = caller;
      if (!memory_.read(slot - pushed * sizeof slot, other.bp) || other.bp < caller.sp) continue;
      const bool is_better = !found || caller.bp < caller.sp || other.bp < caller.bp;
      if (is_better && leads_to_root(other)) {
        caller = other;
        found = true;
      }
    }
    if (found) {
      at = caller;
      return true;
    }
  }
  return false;
}

bool Unwinder::guess_by_frame_pointer(Position& at) {
  Position caller{0, at.bp + 2 * sizeof(Address), 0, Origin::return_address};
  if (at.bp < at.sp || !memory_.read(at.bp, caller.bp) || !memory_.read(at.bp + sizeof(Address), caller.pc)) {
    return false;
  }
  if (!follows_call(caller.pc) || !leads_to_root(caller)) return false;
  at = caller;
  return true;
}

bool Unwinder::guess(bool in_module, Position& at) {
  if (!host_->begin_guess()) return false;
  // Generated code tends to keep a frame pointer. Assembly tends to leave its caller's, which skips a frame.
  const bool found =
      in_module ? guess_by_scan(0, scan_words, at) || guess_by_frame_pointer(at)
                : guess_by_scan(0, 1, at) || guess_by_frame_pointer(at) || guess_by_scan(1, scan_words, at);
  host_->end_guess();
  return found;
}

}  // namespace sonde::unwind
