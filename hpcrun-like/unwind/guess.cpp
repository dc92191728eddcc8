// Unwinding through code that has no CFI: hand-written assembly, and code generated at run time.
//
// The instructions usually tell the answer (code.hpp). Where they do not, the stack is searched. It is full
// of return addresses that earlier calls left behind, so a word is believed only if the call before it can
// lead to the function below, and likewise for each frame from there to the root.
#include <algorithm>
#include <span>

#include "hpcrun-like/unwind/unwinder.hpp"

namespace sonde::unwind {
namespace {

constexpr Address word_size = sizeof(Address);
constexpr unsigned scan_words = 128;
constexpr unsigned saved_register_words = 6;      // a function saves the frame pointer among its first six
constexpr std::uint32_t link_lifetime = 1 << 15;  // generated code gets replaced
constexpr Address lowest_code = 0x10000;
constexpr Address highest_code = Address{1} << 56;

bool may_be_code(Address address) { return address >= lowest_code && address < highest_code; }

}  // namespace

void Unwinder::forget_links() {
  if (links_asked_ > 0) std::ranges::fill(links_, KnownLink{});
  links_asked_ = 0;
}

// Whether the code at `start` begins with a frame that other code has made.
bool Unwinder::is_fragment(Address start) {
  const Location& cfa = description_.row.cfa;
  return describe(start) && (cfa.number != Registers::stack_pointer || cfa.value != arch::entry_cfa_offset);
}

Link Unwinder::link(Address return_address, Address callee) {
  if (!may_be_code(return_address) || stack_.holds(return_address)) return Link::no_call;
  if (links_asked_ == link_lifetime) forget_links();
  ++links_asked_;
  KnownLink& known = links_[slot_of(return_address + callee) % max_links];
  if (known.return_address != return_address || known.callee != static_cast<std::uint32_t>(callee)) {
    ++links_read_;
    known = {return_address, static_cast<std::uint32_t>(callee), code_.link(return_address, callee)};
    // Only the search for a handler, or a table, may lead to a function's cold part.
    if (known.link == Link::calls_another && is_fragment(callee)) known.link = Link::possible;
  }
  return known.link;
}

// Most instructions of a function have the same one.
std::int32_t Unwinder::learn_epilogue(const Position& at) {
  const Module* module = module_at(at.key());
  Epilogue epilogue;
  if (module == nullptr ||
      !code_.find_epilogue(module->code, at.pc, at.origin == Origin::return_address, epilogue))
    return no_epilogue;
  const auto known = std::find(epilogues_, epilogues_ + epilogue_count_, epilogue) - epilogues_;
  if (known < epilogue_count_) return static_cast<std::int32_t>(known + 1);
  if (epilogue_count_ == max_epilogues) {
    for (Site& site : std::span(sites_ + 1, site_count_)) {
      if (site.rule == Rule::missing) site.cfa_offset = 0;
    }
    epilogue_count_ = 0;
  }
  epilogues_[epilogue_count_] = epilogue;
  return static_cast<std::int32_t>(++epilogue_count_);
}

// It reads only the module that is running, so it works while others are being unloaded.
Step Unwinder::step_by_code(State& state) {
  const Position at = state.position();
  Site& site = sites_[find_site(at.key())];
  if (site.cfa_offset == 0) site.cfa_offset = learn_epilogue(at);
  if (site.cfa_offset == no_epilogue) return Step::failed;
  State caller{state.registers, Origin::return_address};
  const Step step = epilogues_[site.cfa_offset - 1].step(memory_, thread_pointer_, caller.registers);
  if (step != Step::done) return step;
  const Address pc = caller.position().pc;
  if (link(pc, 0) == Link::no_call && pc != options_.roots.coroutine_exit) return Step::failed;
  state = caller;
  return Step::done;
}

// `state` is the supposed caller of the function at `callee`, which is 0 if that is not known.
Unwinder::Trail Unwinder::follow_trail(State state, Address callee, bool is_scanned) {
  using End = Trail::End;
  const Address first_callee = callee;
  Trail trail;
  bool is_past_root = false;
  const auto ending = [&](End end) {
    trail.end = is_past_root ? End::at_root : end;
    return trail;
  };
  bool is_callee_hidden = false;
  for (unsigned depth = 0; depth < Path::max_frames; ++depth) {
    const Position at = state.position();
    if (at.pc == 0 && depth > 0) return ending(End::lost);
    if (at.pc != 0 && at.pc == options_.roots.coroutine_exit) return ending(End::at_root);
    const Link found = at.origin == Origin::return_address ? link(at.pc, callee) : Link::certain;
    if (depth == 0) trail.first_link = found;
    if (found < Link::signal_return) return {};
    // Each sample leaves a signal frame behind, whose registers lead to the root.
    if (found == Link::signal_return && (is_callee_hidden || (depth == 0 && is_scanned))) return {};
    const Site site = site_at(at.key());
    // A copy of the root's return address proves nothing, so the frames that paths leave out must follow.
    const bool is_left_out = site.rule == Rule::outermost && site.hidden;
    if (is_root(site, at.sp) && !is_left_out)
      return depth == 0 && is_scanned && callee != 0 && found != Link::certain ? Trail{}
                                                                               : ending(End::at_root);
    is_past_root |= is_left_out;
    trail.has_open_link |= depth > 0 && found == Link::possible && !is_past_root;
    is_callee_hidden = site.hidden;
    if (site.rule == Rule::missing) {
      if (site.module == no_module || step_by_code(state) != Step::done) return ending(End::lost);
      callee = 0;
      continue;
    }
    const Step step = step_by_cfi(state);
    if (step == Step::failed) return {};
    if (step != Step::done) return ending(step == Step::outermost ? End::at_root : End::lost);
    if (state.origin == Origin::return_address &&
        state.position().sp + (at.may_have_no_frame() ? 1 : 0) <= at.sp)
      return {};
    callee = description_.function;
    if (callee == first_callee) trail.recursion_end = state.position().sp;
  }
  return ending(End::at_root);
}

bool Unwinder::guess_by_scan(Address callee, unsigned first_word, unsigned end_word, State& state) {
  const Position at = state.position();
  for (unsigned word = first_word; word < end_word; ++word) {
    const Address slot = at.sp + word * word_size;
    Address pc = 0;
    if (!memory_.read(slot, pc)) return false;
    pc = arch::strip_signature(pc);
    if (link(pc, callee) < Link::possible) continue;
    State caller{.origin = Origin::return_address};
    const auto works = [&](Address bp) {
      caller.registers.set_only(pc, stack_pointer_of(pc, bp, slot + word_size), bp);
      return follow_trail(caller, callee, true).is_viable();
    };
    // The caller's frame pointer is either untouched or was saved. Of those that work, the lowest skips no
    // frame.
    Address best = at.bp;
    bool found = works(best);
    for (unsigned pushed = 1; pushed <= saved_register_words && pushed <= word; ++pushed) {
      Address bp = 0;
      if (!memory_.read(slot - pushed * word_size, bp) || bp <= slot) continue;
      if ((!found || best <= slot || bp < best) && works(bp)) {
        best = bp;
        found = true;
      }
    }
    if (found) {
      state.registers.set_only(pc, stack_pointer_of(pc, best, slot + word_size), best);
      state.origin = Origin::return_address;
      return true;
    }
  }
  return false;
}

bool Unwinder::guess_by_frame_pointer(State& state) {
  const Position at = state.position();
  Address pc = 0;
  Address bp = 0;
  if (at.bp < at.sp || !memory_.read(at.bp, bp) || !memory_.read(at.bp + word_size, pc)) return false;
  State caller{.origin = Origin::return_address};
  pc = arch::strip_signature(pc);
  caller.registers.set_only(pc, stack_pointer_of(pc, bp, at.bp + 2 * word_size), bp);
  if (!follow_trail(caller, 0, false).is_viable()) return false;
  state = caller;
  return true;
}

bool Unwinder::guess(bool in_module, State& state) {
  if (arch::has_link_register && guess_by_link_register(state)) return true;
  // Generated code tends to keep a frame pointer. Assembly tends to leave its caller's, which skips a frame.
  if (in_module)
    return guess_by_scan(state.position().key(), 0, scan_words, state) || guess_by_frame_pointer(state);
  return (!arch::has_link_register && guess_by_scan(0, 0, 1, state)) || guess_by_frame_pointer(state) ||
         guess_by_scan(0, arch::has_link_register ? 0 : 1, scan_words, state);
}

}  // namespace sonde::unwind
