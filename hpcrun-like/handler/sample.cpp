#include "hpcrun-like/handler/sample.hpp"

#include <utility>

#include "hpcrun-like/arch/context.hpp"
#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/handler/locks.hpp"
#include "hpcrun-like/handler/observer.hpp"
#include "hpcrun-like/handler/page_faults.hpp"
#include "hpcrun-like/handler/processor.hpp"
#include "hpcrun-like/handler/sightings.hpp"
#include "hpcrun-like/handler/walk.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

using Cause = Trigger::Cause;

constexpr std::uint64_t slow_sample_ns = 100'000;

Source* all_sources[max_sources];
std::size_t source_count = 0;

void tell_sources(Thread& thread, void (Source::*news)(Slot&)) {
  for (std::size_t i = 0; i < source_count; ++i) (all_sources[i]->*news)(thread.slots[i]);
}

// Leaves the counters' charges in `thread.charges`, and says whether there is a sample to take.
bool collect(Thread& thread, const Trigger& trigger, bool is_clocks_sample) {
  thread.charges.clear();
  for (std::size_t i = 0; i < source_count; ++i)
    all_sources[i]->collect(thread.slots[i], trigger, thread.charges);
  if (thread.charges.all().empty() && !is_clocks_sample) return false;
  for (std::size_t i = 0; i < source_count; ++i) all_sources[i]->read(thread.slots[i], thread.charges);
  return true;
}

// A skipped signal loses nothing: the next sample weighs that much more.
bool is_too_soon(Thread& thread, const Trigger& trigger, std::uint64_t now) {
  if (now >= thread.pace.not_before_ns(trigger.cause)) return false;
  if (trigger.cause == Cause::task_clock) thread.account.skip_overflows(1);
  constexpr std::uint64_t least_skipped_for_note = 100;
  static std::atomic<bool> noted = false;
  const std::uint64_t skipped = ++thread.pace.skipped;
  if (skipped >= least_skipped_for_note && skipped > thread.profile.counters().samples / 4 &&
      !noted.exchange(true)) {
    add_note(
        "Samples took a large share of the period, so the period was lengthened. Totals are not affected.");
  }
  return true;
}

// The wall clock is cheap to read, but also counts time for which the thread was descheduled. So a sample
// that looks slow is not believed, and the next one is timed on the CPU clock. 0 means that this one is not.
std::uint64_t begin_exact_timing(const Thread& thread) {
  return thread.pace.last_cost_ns >= slow_sample_ns ? cpu_ns() : 0;
}

void account_for_cost(Thread& thread, const Trigger& trigger, std::uint64_t start, std::uint64_t cpu_start) {
  const std::uint64_t end = now_ns();
  const std::uint64_t cost = cpu_start != 0 ? cpu_ns() - cpu_start : std::min(end - start, slow_sample_ns);
  thread.profile.counters().overhead_ns += cost;
  thread.account.skip_overflows_within(cost);
  // One slow sample means only a cold cache.
  constexpr std::uint64_t rest_per_cost = 4;  // see Pace
  thread.pace.not_before_ns(trigger.cause) = end + rest_per_cost * std::min(cost, thread.pace.last_cost_ns);
  thread.pace.last_cost_ns = cost;
}

// With no context, the sample is of the caller. Item::lost while measurement is off.
Item locate(Thread& thread, const ucontext_t* context, std::uint64_t now) {
  if (paused.load(std::memory_order_relaxed)) return Item::lost;
  Walk walk(thread);
  if (context != nullptr) {
    walk.from_signal(*context, thread.charges.exact_address);
  } else {
    walk.from_here();
  }
  const Item item = walk.place();
  walk.count_as_sample(item);
  if (item != Item::lost) thread.whereabouts.note_sample(thread.profile, thread.id, item, now);
  return item;
}

void charge_counters(Thread& thread, Item item) {
  for (const Charge& charge : thread.charges.all()) {
    if (thread.profile.charge(item, charge.metric, charge.amount))
      thread.profile.count_samples(charge.metric, charge.is_sample ? 1 : 0);
  }
}

void take_sample(Thread& thread, const Trigger& trigger, const ucontext_t* context) {
  const std::uint64_t now = now_ns();
  if (is_too_soon(thread, trigger, now)) return;
  const std::uint64_t cpu_start = begin_exact_timing(thread);
  const bool is_overflow = trigger.cause == Cause::task_clock && thread.account.has_task_clock();
  if (is_overflow) read_clocks_at_overflow(thread, now);
  const std::uint64_t earlier_kernel_ns = thread.timer.kernel_ns;
  // Beside a clock, a counter's samples stand for no time.
  std::uint64_t weight_ns = trigger.cause == Cause::tick ? weigh_tick(thread, trigger, now) : 0;
  const bool is_clocks_sample = is_overflow || weight_ns > 0;
  if (!collect(thread, trigger, is_clocks_sample)) {
    thread.profile.counters().overhead_ns += std::min(now_ns() - now, slow_sample_ns);
    return;
  }
  const Item item = locate(thread, context, now);
  if (weight_ns > 0 && item != Item::lost && thread.timer.kernel_ns > earlier_kernel_ns &&
      context != nullptr && (arch::context_shows_kernel || trigger.may_return_from_kernel) &&
      arch::may_return_from_fault(*context))
    charge_page_faults(thread, item, weight_ns);
  ProfilePayee payee(thread);
  const std::uint64_t ready_ns = is_clocks_sample ? thread.account.unpaid_ready_ns() : 0;
  if (is_overflow) {
    weight_ns = thread.account.add_overflow(payee, item, now);
  } else if (is_clocks_sample) {
    weight_ns = thread.account.add_tick(payee, item, weight_ns);
  }
  if (item != Item::lost) {
    if (is_clocks_sample) thread.profile.count_samples(clock_settings.metric_of(TimePart::cpu), 1);
    if (is_clocks_sample && holds_awaited_mutex(thread.id, now)) charge_holding(thread, item, weight_ns);
    charge_counters(thread, item);
    trace_activity(thread, item, now);
    const std::uint64_t stands_for_ns = clock_settings.is_on ? weight_ns : configuration.period_ns;
    if (observer != nullptr) observer->sampled(item, now, stands_for_ns);
    const std::uint64_t on_cpu_ns = stands_for_ns - std::min(ready_ns, stands_for_ns);
    if (context != nullptr && (is_clocks_sample || !clock_settings.is_on))
      record_processor(thread, item, *context, on_cpu_ns);
    add_recent_sample(thread, {now, on_cpu_ns, item, false});
    add_to_timeline(thread, item, TimePart::ready, ready_ns, now - on_cpu_ns);
    add_to_timeline(thread, item, TimePart::cpu, on_cpu_ns, now);
  }
  say_late_warnings();
  account_for_cost(thread, trigger, now, cpu_start);
}

// Counters keep their own record of having overflowed, so the clock's signal is the one to remember.
void defer(Thread& thread, const Trigger& trigger) {
  const bool had_overflow = thread.deferred && thread.deferred_trigger.cause == Cause::task_clock;
  if (had_overflow && trigger.cause == Cause::task_clock) ++thread.deferred_overflows;
  if (!thread.deferred || (!had_overflow && trigger.cause != Cause::counter))
    thread.deferred_trigger = trigger;
  thread.deferred = true;
}

}  // namespace

void add_source(Source& source) {
  if (source_count < max_sources) all_sources[source_count++] = &source;
}

std::span<Source* const> sources() { return {all_sources, source_count}; }

void handle_interruption(const ucontext_t& context, Cause cause, bool may_be_in_kernel) {
  Thread* thread = this_thread;
  if (thread == nullptr || !is_measuring() || !thread->is_sampled) return;
  const Trigger trigger{cause, may_be_in_kernel && arch::may_return_from_kernel(context)};
  if (try_hold(*thread, Holder::itself)) {
    tell_sources(*thread, &Source::enter_sonde);
    take_sample(*thread, trigger, &context);
    tell_sources(*thread, &Source::leave_sonde);
    let_go(*thread);
  } else if (thread->holder == Holder::itself) {
    defer(*thread, trigger);
  } else if (cause == Cause::tick) {
    discard_tick(*thread);
  }
}

Thread* enter_runtime() {
  Thread* thread = this_thread;
  if (thread == nullptr || !is_measuring()) return nullptr;
  while (!try_hold(*thread, Holder::itself)) [[unlikely]] {
    if (thread->holder == Holder::itself) return nullptr;
    sleep_a_moment();
  }
  tell_sources(*thread, &Source::enter_sonde);
  return thread;
}

void leave_runtime(Thread& thread) {
  tell_sources(thread, &Source::leave_sonde);
  if (thread.deferred) [[unlikely]] {
    tell_sources(thread, &Source::enter_sonde);
    const Trigger trigger = thread.deferred_trigger;
    thread.deferred = false;
    thread.account.skip_overflows(std::exchange(thread.deferred_overflows, 0));
    if (thread.is_sampled) take_sample(thread, trigger, nullptr);
    tell_sources(thread, &Source::leave_sonde);
  }
  let_go(thread);
}

void charge_yield(unwind::Address callee, std::uint64_t duration_ns) {
  Thread* thread = clock_settings.is_on && !paused ? enter_runtime() : nullptr;
  if (thread == nullptr) return;
  if (thread->is_sampled) {
    const std::uint64_t now = now_ns();
    Walk walk(*thread);
    walk.from_here(callee);
    const Item item = walk.place();
    ProfilePayee payee(*thread);
    thread->account.read({now, cpu_ns()});
    const std::uint64_t ready_ns = thread->account.add_yield(payee, item, duration_ns);
    add_to_timeline(*thread, item, TimePart::ready, ready_ns, now);
    if (clock_settings.wall_time_leads && ready_ns >= clock_settings.period_ns())
      trace_activity(*thread, item, now - ready_ns);
    if (observer != nullptr && item != Item::lost) observer->sampled(item, now, ready_ns);
  }
  leave_runtime(*thread);
}

void add_recent_sample(Thread& thread, RecentSamples::Sample sample) {
  if (sample.item == Item::lost || sample.weight_ns == 0) return;
  if (thread.openmp.work.is_working) thread.openmp.samples.add(sample);
  if (thread.recent_samples == nullptr) return;
  sample.time_ns += process.epoch_ns;
  thread.recent_samples->add(sample);
}

void trace_activity(Thread& thread, Item item, std::uint64_t now) {
  if (!configuration.traced) return;
  // A sample stands until the next one. In a trace of CPU time, a long silence means that the thread stopped.
  constexpr std::uint64_t periods_of_silence = 5;
  if (!clock_settings.wall_time_leads &&
      now > thread.traced_until_ns + periods_of_silence * configuration.period_ns)
    trace_idleness(thread, now);
  thread.profile.trace(now, item);
  thread.traced_until_ns = now;
}

void trace_idleness(Thread& thread, std::uint64_t now) {
  if (thread.traced_until_ns == 0) return;
  const std::uint64_t last_ns = thread.traced_until_ns + configuration.period_ns;
  thread.profile.trace(clock_settings.wall_time_leads ? now : std::min(now, last_ns), Item::root);
  thread.traced_until_ns = 0;
}

}  // namespace sonde::runtime
