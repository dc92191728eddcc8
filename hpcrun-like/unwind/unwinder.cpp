#include "hpcrun-like/unwind/unwinder.hpp"

#include <algorithm>

#include "hpcrun-like/unwind/go.hpp"

namespace sonde::unwind {
namespace {

constexpr unsigned max_stack_switches = 64;

template <class Narrow>
bool fits(std::int64_t value) {
  return value == static_cast<Narrow>(value);
}

bool has_frame_at(const Path& path, Address sp) {
  return std::any_of(path.frames, path.frames + path.size,
                     [&](const Frame& frame) { return frame.stack == sp; });
}

}  // namespace

void Unwinder::attach(Host& host, const Options& options, Range stack, Address thread_pointer) {
  host_ = &host;
  code_.attach(host, modules_);
  options_ = options;
  stack_ = stack;
  thread_pointer_ = thread_pointer;
}

void Unwinder::forget() {
  if (site_count_ > 0) std::ranges::fill(index_, 0);
  site_count_ = 0;
  modules_.forget();
  epilogue_count_ = target_count_ = 0;
  if (has_known_frames_) std::ranges::fill(known_frames_, KnownFrame{});
  has_known_frames_ = false;
  if (has_tail_calls_) std::ranges::fill(tail_calls_, KnownTailCall{});
  has_tail_calls_ = false;
  if (arch::has_link_register) std::ranges::fill(calls_of_leaves_, KnownCallOfLeaf{});
  forget_links();
}

void Unwinder::make_compact(Site& site) const {
  using Kind = Location::Kind;
  const Row& row = description_.row;
  const Location& pc = row.registers[Registers::program_counter];
  const Location& bp = row.registers[Registers::frame_pointer];
  const bool bp_is_saved = bp.kind == Kind::saved_at_offset && bp.value != 0 && fits<std::int16_t>(bp.value);
  const bool is_leaf =
      arch::has_link_register && pc.kind == Kind::in_register && pc.number == Registers::link;
  const bool is_simple = row.cfa.kind == Kind::is_offset && fits<std::int32_t>(row.cfa.value) &&
                         (is_leaf || (pc.kind == Kind::saved_at_offset && site.return_slot.set(pc.value))) &&
                         (bp_is_saved || bp.kind == Kind::unchanged) &&
                         row.registers[Registers::stack_pointer].kind == Kind::unchanged &&
                         !description_.is_signal_frame;
  site.rule = pc.kind == Kind::undefined ? Rule::outermost : Rule::interpreted;
  if (!is_simple) return;
  if (row.cfa.number == Registers::stack_pointer) site.rule = is_leaf ? Rule::leaf : Rule::from_stack_pointer;
  if (row.cfa.number == Registers::frame_pointer && !is_leaf) site.rule = Rule::from_frame_pointer;
  site.cfa_offset = static_cast<std::int32_t>(row.cfa.value);
  site.frame_pointer_offset = static_cast<std::int16_t>(bp_is_saved ? bp.value : 0);
}

Unwinder::SiteNumber Unwinder::learn(Address key) {
  if (site_count_ + 1 == max_sites) forget();
  Site site{.key = key, .address = key, .module = no_module, .rule = Rule::missing};
  bool is_root = key + 1 == options_.roots.coroutine_exit;
  if (const Module* module = module_at(key)) {
    site.address = key - module->bias;
    site.module = module->id;
    site.hidden = module->hidden;
  }
  if (site.module != no_module ? describe(key) : describe_signal_return(key)) {
    site.function = static_cast<std::uint32_t>(description_.function);
    make_compact(site);
    // The signal trampoline is returned to without having made a call.
    if (description_.is_signal_frame && key == description_.function) ++site.address;
    is_root |= std::ranges::count(options_.roots.functions, description_.function) > 0;
  }
  if (is_root) {
    site.rule = Rule::outermost;
    site.hidden = true;
  }
  std::uint32_t slot = slot_of(key);
  while (index_[slot] != 0) slot = (slot + 1) % index_size;
  sites_[++site_count_] = site;
  return index_[slot] = site_count_;
}

// The loader's first function has no CFI, and runs all constructors.
bool Unwinder::is_root(const Site& site, Address sp) const {
  return site.rule == Rule::outermost ||
         (site.rule == Rule::missing && options_.roots.first_stack - sp < 2 * sizeof sp);
}

inline bool Unwinder::record(const Site& site, Address sp, Path& path) const {
  const bool fitted =
      site.hidden || path.append({site.address, sp, site.module, site.function}, options_.fold_recursion);
  if (fitted && !is_root(site, sp)) return true;
  path.stop = fitted ? Stop::root : Stop::too_deep;
  return false;
}

bool Unwinder::append(Address pc, Address sp, Origin origin, Path& path) {
  return record(site_at(Position{pc, sp, 0, origin}.key()), sp, path);
}

bool Unwinder::describe(Address key) {
  const Module* module = module_at(key);
  const bool has_rules = module != nullptr && (describe_go_frame(*module, key, description_) ||
                                               describe_frame(*module, key, scratch_, description_));
  return (has_rules && !description_.is_signal_frame) || describe_signal_return(key) || has_rules;
}

// Its two instructions tell it. It is returned to, or interrupted at one of them.
bool Unwinder::describe_signal_return(Address key) {
  if (arch::signal_frame_has_cfi) return false;
  for (const Address code : {key + 1, key, key - arch::shortest_instruction}) {
    std::uint8_t bytes[sizeof arch::signal_return_code];
    if (code % arch::shortest_instruction == 0 && host_->copy(code, bytes, sizeof bytes) &&
        arch::is_signal_return(bytes)) {
      describe_signal_frame(code, description_);
      return true;
    }
  }
  return false;
}

Step Unwinder::step_by_cfi(State& state) {
  if (!describe(state.position().key())) return Step::failed;
  const Step step = step_frame(description_, memory_, scratch_, state.registers);
  if (step == Step::done)
    state.origin = description_.is_signal_frame ? Origin::interrupted : Origin::return_address;
  return step;
}

// Takes `state_` to its caller. A register is asked for only while there is a hope of getting it.
Step Unwinder::step_slowly(const Site& site, bool follow_all, Path& path) {
  const Rule rule = site.rule;
  const bool in_module = site.module != no_module;
  const Address key = site.key;
  Step step = rule != Rule::missing ? step_by_cfi(state_) : in_module ? step_by_code(state_) : Step::failed;
  if (step == Step::needs_register && !follow_all && rule != Rule::from_frame_pointer) return step;
  path.followed_code |= step == Step::done && (rule == Rule::missing || description_.is_corrected);
  if (step == Step::done || (rule != Rule::missing && step != Step::needs_register)) return step;

  // The scheduler's stack holds the remains of other goroutines' calls.
  const Module* module = in_module ? module_at(key) : nullptr;
  if ((module != nullptr && is_go_code(*module, key)) || !host_->begin_guess()) return Step::failed;
  const bool found = rule == Rule::missing ? guess(in_module, state_) : step_without_register(state_);
  host_->end_guess();
  path.guessed |= found;
  return found ? Step::done : Step::failed;
}

// The bulk of a walk, in registers: ordinary frames whose caller is the same as last time. `at` is the caller
// of `callee`. It stops before any other frame, and returns the last site that it has passed.
Unwinder::SiteNumber Unwinder::follow_last_callers(SiteNumber callee, Position& at, Path& path) const {
  Address pc = at.pc;
  Address sp = at.sp;
  Address bp = at.bp;
  std::uint32_t size = path.size;
  std::uint32_t last_function = size > 0 ? path.frames[size - 1].function : 0;
  for (; size < Path::max_frames; ++size) {
    const SiteNumber expected = last_caller_[callee];
    const Site& site = sites_[expected];
    if (expected - 1U >= site_count_ || site.key != pc - 1 || site.rule > Rule::from_frame_pointer) break;
    if (site.hidden || site.function == last_function) break;
    const Address cfa = (site.rule == Rule::from_stack_pointer ? sp : bp) + site.cfa_offset;
    const Address saved_bp = cfa + site.frame_pointer_offset;
    const Address saved_pc = cfa + site.return_slot.offset();
    if (cfa <= sp || !memory_.is_on_stack(saved_pc) || !memory_.is_on_stack(saved_bp)) break;
    path.frames[size] = {site.address, sp, site.module, site.function};
    last_function = site.function;
    pc = arch::strip_signature(Memory::read_stack(saved_pc));
    if (saved_bp != cfa) bp = Memory::read_stack(saved_bp);
    sp = cfa;
    callee = expected;
  }
  at = {pc, sp, bp, Origin::return_address};
  path.size = size;
  return callee;
}

// Returns false if the walk has to be made again, following all registers.
bool Unwinder::walk(const Registers& start, bool follow_all, Path& path) {
  const bool has_bp = start.has(Registers::frame_pointer);
  Position at{start.get(Registers::program_counter), start.get(Registers::stack_pointer),
              has_bp ? start.get(Registers::frame_pointer) : 0, Origin::interrupted};
  // `state_` is brought up to date only when it is needed.
  const Registers* known = &start;
  unsigned stack_switches = 0;
  const auto stop = [&](Stop reason) {
    path.stop = reason;
    return true;
  };
  for (SiteNumber number = 0;;) {
    number = find_caller(number, at.key());
    const Site& site = sites_[number];
    if (!record(site, at.sp, path)) return true;
    const bool is_first_leaf = arch::has_link_register && site.rule == Rule::leaf && known == &start;
    if (!follow_all && (is_first_leaf ? step_from_leaf(site, start, at)
                                      : site.rule <= Rule::from_frame_pointer && step_compactly(site, at)))
        [[likely]] {
      number = follow_last_callers(number, at, path);
      known = nullptr;
    } else {
      if (known == nullptr) state_.registers.set_only(at.pc, at.sp, at.bp);
      if (known == &start) state_.registers = start;
      known = &state_.registers;
      state_.origin = at.origin;
      const Stop failure = site.rule == Rule::missing ? Stop::no_rule : Stop::unreadable;
      const Step step = step_slowly(site, follow_all, path);
      if (step == Step::needs_register) return false;
      if (step != Step::done) return stop(step == Step::outermost ? Stop::root : failure);
      const Position caller = state_.position();
      const bool has_no_frame = at.may_have_no_frame() && caller.sp == at.sp;
      if (caller.sp <= at.sp && ++stack_switches > max_stack_switches) return stop(Stop::no_progress);
      // A thread's own data tells of its latest switch of stacks only, so an earlier one would lead in a
      // circle.
      if (failure == Stop::no_rule && !has_no_frame && has_frame_at(path, caller.sp))
        return stop(Stop::no_progress);
      at = caller;
    }
    // Coroutine libraries end their stacks with a zero.
    if (at.pc == 0) return stop(path.guessed ? Stop::no_rule : Stop::root);
  }
}

// Most functions that save the frame pointer keep any value of theirs in it, so it counts only where a rule
// uses it.
bool Unwinder::witness(Address pc, Address sp, Address bp, Witness& witness) {
  if (!stack_.holds(sp)) return false;
  memory_.reset(*host_, {sp, stack_.end});
  witness.begin(sp);
  Address bp_place = 0;  // 0 while it is still in its register
  for (Position at{pc, sp, bp, Origin::interrupted};;) {
    const Site& site = site_at(at.key());
    if (site.rule > Rule::from_frame_pointer) return site.rule == Rule::outermost;
    if (site.rule == Rule::from_frame_pointer && bp_place == 0) witness.add_frame_pointer(bp);
    if (site.rule == Rule::from_frame_pointer && bp_place != 0 && !witness.add(bp_place, at.bp)) return false;
    if (!step_compactly(site, at) || !stack_.holds(at.sp)) return false;
    const Address saved_pc = at.sp + site.return_slot.offset();
    if (!memory_.is_on_stack(saved_pc) || !witness.add(saved_pc, Memory::read_stack(saved_pc))) return false;
    if (site.frame_pointer_offset != 0) bp_place = at.sp + site.frame_pointer_offset;
  }
}

void Unwinder::unwind(const Registers& start, Path& path) {
  const Address sp = start.get(Registers::stack_pointer);
  // Below the stack pointer, the main thread's stack is not mapped yet.
  memory_.reset(*host_,
                {stack_.holds(sp) ? std::max(stack_.begin, sp - arch::red_zone) : stack_.end, stack_.end});
  const std::uint32_t given = path.size;
  for (const bool follow_all : {false, true}) {
    path.size = given;
    path.guessed = path.followed_code = false;
    if (walk(start, follow_all, path)) break;
  }
  if (arch::has_link_register && doubtful_call_ != 0) move_doubtful_call_to_entry(path, given);
}

}  // namespace sonde::unwind
