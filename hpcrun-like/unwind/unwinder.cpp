#include "hpcrun-like/unwind/unwinder.hpp"

#include <algorithm>

namespace sonde::unwind {
namespace {

constexpr Address red_zone = 128;
constexpr unsigned max_stack_switches = 64;

template <class Narrow>
bool fits(std::int64_t value) {
  return value == static_cast<Narrow>(value);
}

}  // namespace

void Unwinder::attach(Host& host, const Options& options, Range stack) {
  host_ = &host;
  options_ = options;
  stack_ = stack;
}

void Unwinder::forget() {
  if (site_count_ > 0) std::ranges::fill(index_, 0);
  site_count_ = 0;
  modules_found_ = 0;
  forget_verdicts();
}

const Module* Unwinder::module_at(Address pc) {
  for (std::uint32_t i = 0; i < std::min(modules_found_, max_modules); ++i) {
    if (modules_[i].code.holds(pc)) return &modules_[i];
  }
  Module module;
  if (!host_->find_module(pc, module)) return nullptr;
  return &(modules_[modules_found_++ % max_modules] = module);
}

void Unwinder::make_compact(Site& site) const {
  using Kind = Location::Kind;
  const Row& row = description_.row;
  const Location& pc = row.registers[Registers::program_counter];
  const Location& bp = row.registers[Registers::frame_pointer];
  const bool bp_is_saved = bp.kind == Kind::saved_at_offset && bp.value != 0 && fits<std::int16_t>(bp.value);
  const bool is_simple =
      row.cfa.kind == Kind::is_offset && fits<std::int32_t>(row.cfa.value) &&
      pc.kind == Kind::saved_at_offset && pc.value == -8 && (bp_is_saved || bp.kind == Kind::unchanged) &&
      row.registers[Registers::stack_pointer].kind == Kind::unchanged && !description_.is_signal_frame;
  site.rule = pc.kind == Kind::undefined ? Rule::outermost : Rule::interpreted;
  if (!is_simple) return;
  if (row.cfa.number == Registers::stack_pointer) site.rule = Rule::from_stack_pointer;
  if (row.cfa.number == Registers::frame_pointer) site.rule = Rule::from_frame_pointer;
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
    if (describe_frame(*module, key, scratch_, description_)) {
      site.function = static_cast<std::uint32_t>(description_.function);
      make_compact(site);
      // The signal trampoline is returned to without having made a call.
      if (description_.is_signal_frame && key == description_.function) ++site.address;
      is_root |= std::ranges::count(options_.roots.functions, description_.function) > 0;
    }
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

inline bool Unwinder::record(const Site& site, Address sp, Path& path) const {
  const bool fitted =
      site.hidden || path.append({site.address, sp, site.module, site.function}, options_.fold_recursion);
  // The loader's first function has no CFI, and runs all constructors.
  const bool is_root = site.rule == Rule::outermost ||
                       (site.rule == Rule::missing && options_.roots.first_stack - sp < 2 * sizeof sp);
  if (fitted && !is_root) return true;
  path.stop = fitted ? Stop::root : Stop::too_deep;
  return false;
}

bool Unwinder::append(Address pc, Address sp, Origin origin, Path& path) {
  return record(site_at(Position{pc, sp, 0, origin}.key()), sp, path);
}

Step Unwinder::step_fully(Position& at) {
  const Module* module = module_at(at.key());
  if (module == nullptr || !describe_frame(*module, at.key(), scratch_, description_)) return Step::failed;
  const Step step = step_frame(description_, memory_, scratch_, registers_);
  if (step != Step::done) return step;
  at = {registers_.get(Registers::program_counter), registers_.get(Registers::stack_pointer),
        registers_.get(Registers::frame_pointer),
        description_.is_signal_frame ? Origin::interrupted : Origin::return_address};
  return Step::done;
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
    if (cfa <= sp || !memory_.is_on_stack(cfa - sizeof pc) || !memory_.is_on_stack(saved_bp)) break;
    path.frames[size] = {site.address, sp, site.module, site.function};
    last_function = site.function;
    pc = Memory::read_stack(cfa - sizeof pc);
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
  Position at{start.get(Registers::program_counter), start.get(Registers::stack_pointer),
              start.get(Registers::frame_pointer), Origin::interrupted};
  // `registers_` is brought up to date only when it is needed.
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
    if (site.rule <= Rule::from_frame_pointer && !follow_all) [[likely]] {
      if (!step_compactly(site, at)) return stop(Stop::unreadable);
      number = follow_last_callers(number, at, path);
      known = nullptr;
    } else if (site.rule == Rule::missing) {
      Position caller = at;
      if (!guess(site.module != no_module, caller)) return stop(Stop::no_rule);
      at = caller;
      path.guessed = true;
      known = nullptr;
    } else {
      if (known == nullptr) registers_.set_only(at.pc, at.sp, at.bp);
      if (known == &start) registers_ = start;
      known = &registers_;
      Position caller = at;
      const Step step = step_fully(caller);
      if (step == Step::needs_register && !follow_all) return false;
      if (step != Step::done) return stop(step == Step::outermost ? Stop::root : Stop::unreadable);
      if (caller.sp <= at.sp && ++stack_switches > max_stack_switches) return stop(Stop::no_progress);
      at = caller;
    }
    // Coroutine libraries end their stacks with a zero.
    if (at.pc == 0) return stop(path.guessed ? Stop::no_rule : Stop::root);
  }
}

// Most functions that save rbp keep any value of theirs in it, so it counts only where a rule uses it.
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
    if (!step_compactly(site, at) || !stack_.holds(at.sp) || !witness.add(at.sp - sizeof pc, at.pc))
      return false;
    if (site.frame_pointer_offset != 0) bp_place = at.sp + site.frame_pointer_offset;
  }
}

void Unwinder::unwind(const Registers& start, Path& path) {
  const Address sp = start.get(Registers::stack_pointer);
  // Below the stack pointer, the main thread's stack is not mapped yet.
  memory_.reset(*host_, {stack_.holds(sp) ? std::max(stack_.begin, sp - red_zone) : stack_.end, stack_.end});
  const std::uint32_t given = path.size;
  for (const bool follow_all : {false, true}) {
    path.size = given;
    path.guessed = false;
    if (walk(start, follow_all, path)) return;
  }
}

}  // namespace sonde::unwind
