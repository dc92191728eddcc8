#include "hpcrun-like/handler/sample.hpp"

#include "hpcrun-like/handler/observer.hpp"
#include "hpcrun-like/handler/perf_map.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/wait.hpp"

namespace sonde::runtime {
namespace {

using measurement::Entry;
using measurement::NodeKind;
using unwind::Registers;
using unwind::Stop;

constexpr std::uint64_t status_interval_ns = 100'000'000;
constexpr std::uint64_t slow_sample_ns = 100'000;

Source* all_sources[max_sources];
std::size_t source_count = 0;

void load_registers(const ucontext_t& context, Registers& registers) {
  constexpr int in_dwarf_order[Registers::count] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (unsigned number = 0; number < Registers::count; ++number) {
    registers.set(number, context.uc_mcontext.gregs[in_dwarf_order[number]]);
  }
}

void note_disagreement(const Thread& thread, std::uint32_t depth) {
  constexpr unsigned most_notes = 4;
  static std::atomic<unsigned> notes = 0;
  if (++notes > most_notes) return;
  const auto address_in = [&](const unwind::Path& path, std::uint32_t index) {
    return Hex{index < path.size ? path.frames[index].address : 0};
  };
  Text<200> note;
  add_note(note.assign("The unwinders disagree at frame ", depth, ", above 0x",
                       address_in(thread.path, depth - 1), ": Sonde finds 0x", address_in(thread.path, depth),
                       " and libunwind 0x", address_in(thread.reference_path, depth), ".")
               .view());
}

// Where there is no CFI both can only guess, and neither is a reference.
void verify_path(Thread& thread) {
  const unwind::Path& own = thread.path;
  unwind::Path& reference = thread.reference_path;
  reference.size = 0;
  if (own.guessed || own.stop == Stop::no_rule || !reference_unwinder(thread, reference)) return;
  ++thread.profile.counters().verified;
  std::uint32_t depth = 0;
  while (depth < std::min(own.size, reference.size) &&
         own.frames[depth].address == reference.frames[depth].address &&
         own.frames[depth].module == reference.frames[depth].module) {
    ++depth;
  }
  if (depth == own.size && depth == reference.size) return;
  ++thread.profile.counters().disagreements;
  note_disagreement(thread, depth);
}

// From `thread.registers`.
void unwind_natively(Thread& thread, unwind::Address callee) {
  thread.path.size = 0;
  if (callee != 0) thread.unwinder.append(callee, 0, unwind::Origin::interrupted, thread.path);
  if (configuration.unwinder == UnwinderChoice::libunwind && reference_unwinder(thread, thread.path)) return;
  thread.unwinder.unwind(thread.registers, thread.path);
  if (configuration.unwinder == UnwinderChoice::verify && callee == 0) verify_path(thread);
}

void unwind_path(Thread& thread, unwind::Address callee) {
  python::Interpreter& interpreter = thread.finder.python();
  if (thread.finder.libraries_changed()) {
    thread.unwinder.forget();
    interpreter.forget();
  }
  unwind_natively(thread, callee);
  if (interpreter.is_present()) {
    thread.python.splice(interpreter, thread.finder.thread_id(), configuration.unwinding.fold_recursion,
                         thread.path);
  }
}

// The frames that users see, from those that are on the stack.
void shape_path(Thread& thread) {
  if (uses_openmp.load(std::memory_order_relaxed))
    leave_out_openmp(thread.openmp, thread.entry == Entry::application_thread, thread.path);
}

Item place_frames(Thread& thread) {
  Profile& profile = thread.profile;
  const std::span<const unwind::Frame> frames(thread.path.frames, thread.path.size);
  switch (thread.path.stop) {
    case Stop::root: return thread.regions.place(profile, origin_item(thread), frames);
    case Stop::too_deep:
      return profile.descend(profile.placeholder(origin_item(thread), measurement::Placeholder::deep_stack),
                             frames);
    default:
      return profile.descend(
          profile.child(Item::root, NodeKind::entry, static_cast<std::uint32_t>(Entry::unknown)), frames);
  }
}

// Leaves the charges in `thread.charges`, and says whether there is a sample to take.
bool collect(Thread& thread, const Trigger& trigger) {
  thread.charges.clear();
  for (std::size_t i = 0; i < source_count; ++i)
    all_sources[i]->collect(thread.slots[i], trigger, thread.charges);
  if (thread.charges.all().empty()) return false;
  for (std::size_t i = 0; i < source_count; ++i) all_sources[i]->read(thread.slots[i], thread.charges);
  return !paused.load(std::memory_order_relaxed);
}

// A skipped signal loses nothing: the next sample weighs that much more.
bool is_too_soon(Thread& thread, const Trigger& trigger, std::uint64_t now) {
  const bool is_timer = trigger.cause == Trigger::Cause::timer;
  if (now >= (is_timer ? thread.pace.timer_not_before_ns : thread.pace.not_before_ns)) return false;
  static std::atomic<bool> noted = false;
  const std::uint64_t skipped = ++thread.pace.skipped;
  if (skipped >= 100 && skipped > thread.profile.counters().samples / 4 && !noted.exchange(true)) {
    add_note(
        "Samples took a large share of the period, so the period was lengthened. Totals are not affected.");
  }
  return true;
}

// The wall clock is cheap to read, but also counts time for which the thread was descheduled. So a sample
// that looks slow is not believed, and the next one is timed on the CPU clock. 0 means that this one is not.
std::uint64_t begin_exact_timing(const Thread& thread) {
  return thread.pace.last_cost_ns >= slow_sample_ns ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
}

void account_for_cost(Thread& thread, const Trigger& trigger, std::uint64_t start, std::uint64_t cpu_start) {
  const std::uint64_t end = now_ns();
  const std::uint64_t cost =
      cpu_start != 0 ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start : std::min(end - start, slow_sample_ns);
  thread.profile.counters().overhead_ns += cost;
  // One slow sample means only a cold cache.
  thread.pace.not_before_ns = end + 4 * std::min(cost, thread.pace.last_cost_ns);
  if (trigger.cause == Trigger::Cause::timer) thread.pace.timer_not_before_ns = thread.pace.not_before_ns;
  thread.pace.last_cost_ns = cost;
}

void keep_status_fresh(std::uint64_t now) {
  std::uint64_t due = process.next_status_ns.load(std::memory_order_relaxed);
  if (now < due || !process.next_status_ns.compare_exchange_strong(due, now + status_interval_ns)) return;
  update_status();
  report_storage_failure();
  save_perf_map_if_due(now);
}

// The time that a sample stands for. Beside a clock, a counter's samples stand for none.
std::uint64_t weight_ns(const Charges& charges) {
  if (!configuration.clock_metric) return configuration.period_ns;
  for (const Charge& charge : charges.all()) {
    if (charge.metric == *configuration.clock_metric) return charge.amount;
  }
  return 0;
}

// With no context, the sample is of the caller.
void take_sample(Thread& thread, const Trigger& trigger, const ucontext_t* context) {
  const std::uint64_t now = now_ns();
  if (thread.wait.phase != WaitPhase::none && absorb_into_wait(thread, trigger, now)) return;
  if (is_too_soon(thread, trigger, now)) return;
  const std::uint64_t cpu_start = begin_exact_timing(thread);
  if (!paused.load(std::memory_order_relaxed) && open_file() == FileState::opening) return;
  if (collect(thread, trigger)) {
    if (context != nullptr) {
      load_registers(*context, thread.registers);
      unwind_path(thread, 0);
      shape_path(thread);
    } else {
      unwind_here(thread);
    }
    const Item item = place_path(thread);
    record_sample(thread, item);
    trace_activity(thread, item, now, now);
    if (observer != nullptr) observer->sampled(item, now, weight_ns(thread.charges));
  }
  keep_status_fresh(now);
  account_for_cost(thread, trigger, now, cpu_start);
}

}  // namespace

void add_source(Source& source) {
  if (source_count < max_sources) all_sources[source_count++] = &source;
}

std::span<Source* const> sources() { return {all_sources, source_count}; }

void handle_interruption(const ucontext_t& context, Trigger::Cause cause) {
  Thread* thread = this_thread;
  if (thread == nullptr || !is_measuring() || !thread->is_sampled) return;
  // The `syscall` instruction leaves its return address in rcx. A call that is to be restarted is rewound
  // by 2.
  const greg_t* registers = context.uc_mcontext.gregs;
  const Trigger trigger{cause, ((registers[REG_RCX] - registers[REG_RIP]) & ~2) == 0};
  if (!try_hold(*thread, Holder::itself)) {
    // Counters keep their own record of having overflowed, so a timer is the one to remember.
    if (!thread->deferred || cause == Trigger::Cause::timer) thread->deferred_trigger = trigger;
    thread->deferred = true;
    return;
  }
  take_sample(*thread, trigger, &context);
  let_go(*thread);
}

Thread* enter_runtime() {
  Thread* thread = this_thread;
  return thread != nullptr && is_measuring() && try_hold(*thread, Holder::itself) ? thread : nullptr;
}

void leave_runtime(Thread& thread) {
  if (thread.deferred) [[unlikely]] {
    thread.deferred = false;
    if (thread.is_sampled) take_sample(thread, thread.deferred_trigger, nullptr);
  }
  let_go(thread);
}

void unwind_here(Thread& thread, unwind::Address callee) {
  // Those that a function must preserve are the only ones that its callers' rules can name.
  constexpr unsigned numbers[] = {
      Registers::program_counter, Registers::stack_pointer, Registers::frame_pointer, 3, 12, 13, 14, 15};
  unwind::Address values[std::size(numbers)];
  asm volatile(
      "lea 0(%%rip), %%rax\n"
      "mov %%rax, 0(%1)\n"
      "mov %%rsp, 8(%1)\n"
      "mov %%rbp, 16(%1)\n"
      "mov %%rbx, 24(%1)\n"
      "mov %%r12, 32(%1)\n"
      "mov %%r13, 40(%1)\n"
      "mov %%r14, 48(%1)\n"
      "mov %%r15, 56(%1)"
      : "=m"(values)
      : "d"(values)
      : "rax");
  for (std::size_t i = 0; i < std::size(numbers); ++i) thread.registers.set(numbers[i], values[i]);
  unwind_path(thread, callee);
  shape_path(thread);
  asm volatile("");  // this frame must outlive the walk
}

Item entry_item(Thread& thread) {
  return thread.profile.child(Item::root, NodeKind::entry, static_cast<std::uint32_t>(thread.entry));
}

Item origin_item(Thread& thread) {
  const Opening& parent = thread.openmp.parent;
  return parent.profile != 0 ? thread.profile.link(parent.profile, parent.item) : entry_item(thread);
}

Item place_path(Thread& thread) {
  const OpenMpState state = thread.openmp.found;
  const Item item = state != OpenMpState::idle ? place_frames(thread) : entry_item(thread);
  return state == OpenMpState::working ? item : place_openmp_state(thread.openmp, thread.profile, item);
}

void record_sample(Thread& thread, Item item) {
  Profile& profile = thread.profile;
  bool recorded = item != Item::lost;
  for (const Charge& charge : thread.charges.all()) {
    recorded = profile.charge(item, charge.metric, charge.amount) && recorded;
    if (recorded) profile.count_samples(charge.metric, charge.is_sample ? 1 : 0);
  }
  measurement::ProfileCounters& counters = profile.counters();
  if (!recorded) {
    ++counters.lost;
    return;
  }
  if (counters.samples++ == 0) process.has_data = true;
  counters.whole += thread.path.stop == Stop::root ? 1 : 0;
  counters.truncated += thread.path.stop == Stop::too_deep ? 1 : 0;
  counters.guessed += thread.path.guessed ? 1 : 0;
}

void trace_activity(Thread& thread, Item item, std::uint64_t from_ns, std::uint64_t to_ns) {
  if (!configuration.traced) return;
  // A sample stands until the next one, unless the silence is too long for a running thread.
  if (from_ns > thread.traced_until_ns + 5 * configuration.period_ns) {
    trace_idleness(thread, thread.traced_until_ns + configuration.period_ns);
  }
  thread.profile.trace(from_ns, item);
  thread.traced_until_ns = to_ns;
}

void trace_idleness(Thread& thread, std::uint64_t from_ns) {
  if (thread.traced_until_ns == 0) return;
  thread.profile.trace(std::min(from_ns, thread.traced_until_ns + configuration.period_ns), Item::root);
  thread.traced_until_ns = 0;
}

void await_file() {
  while (open_file() == FileState::opening) system_call(SYS_sched_yield);
}

}  // namespace sonde::runtime
