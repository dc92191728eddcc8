#include "hpcrun-like/handler/wait.hpp"

#include "hpcrun-like/handler/observer.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"

namespace sonde::runtime {
namespace {

void open_wait(Thread& thread, Item item, std::uint64_t now) {
  thread.wait = {WaitPhase::waiting, false, item, now, process.paused_wall.total(now)};
  if (item == Item::lost || paused || wall_clock.leave_out == nullptr) return;
  if (observer != nullptr) observer->waiting(item, now);
  measurement::OpenWait& published = thread.profile.wait();
  published.item = static_cast<std::uint32_t>(item);
  published.metric = wall_clock.metric;
  __atomic_store_n(&published.since_ns, process.epoch_ns + now, __ATOMIC_RELEASE);
}

std::uint64_t measured_part(const Wait& wait, std::uint64_t now) {
  const std::uint64_t duration = now - wait.since_ns;
  return duration - std::min(duration, process.paused_wall.total(now) - wait.paused_before_ns);
}

}  // namespace

OuterWait begin_wait(unwind::Address callee) {
  Thread* thread = enter_runtime();
  if (thread == nullptr) return {};
  const OuterWait outer{1, thread->wait.phase != WaitPhase::none, thread->wait.item};
  change_signal_mask(SIG_BLOCK, mask_of(sampling_signal));
  Item item = Item::lost;
  const bool is_timed = wall_clock.leave_out != nullptr && thread->is_sampled;
  if (is_timed) {
    await_file();
    unwind_here(*thread, callee);
    item = place_path(*thread);
    thread->profile.count_samples(wall_clock.metric, 0);
  }
  const std::uint64_t now = is_timed || outer.exists ? now_ns() : 0;
  close_wait(*thread, now);
  // A sample that was deferred belongs before the wait, and must not look like a signal within it.
  thread->deferred = false;
  open_wait(*thread, item, now);
  leave_runtime(*thread);
  return outer;
}

void end_wait(OuterWait outer) {
  if (!outer.is_held) return;
  Thread* thread = this_thread;
  // A signal that was held back is delivered here.
  if (thread != nullptr && thread->wait.phase == WaitPhase::waiting) thread->wait.phase = WaitPhase::ending;
  change_signal_mask(SIG_UNBLOCK, mask_of(sampling_signal));
  if ((thread = enter_runtime()) == nullptr) return;
  const std::uint64_t now = now_ns();
  close_wait(*thread, now);
  if (outer.exists) open_wait(*thread, outer.item, now);
  leave_runtime(*thread);
}

void close_wait(Thread& thread, std::uint64_t now) {
  const Wait wait = thread.wait;
  thread.wait.phase = WaitPhase::none;
  if (wait.phase == WaitPhase::none || wait.since_ns == 0 || wall_clock.leave_out == nullptr) return;
  if (observer != nullptr) observer->waiting(Item::lost, now);
  wall_clock.leave_out(thread, now - wait.since_ns);
  thread.profile.wait().since_ns = 0;
  const std::uint64_t duration = measured_part(wait, now);
  if (duration == 0) return;
  if (wait.was_signalled || duration >= configuration.period_ns) {
    thread.charges.clear();
    thread.charges.add(wall_clock.metric, duration);
    record_sample(thread, wait.item);
    trace_activity(thread, wait.item, now - duration, now);
  } else {
    thread.profile.charge(wait.item, wall_clock.metric, duration);
  }
}

bool absorb_into_wait(Thread& thread, const Trigger& trigger, std::uint64_t now) {
  if (thread.wait.phase == WaitPhase::waiting) {
    // The signal is no longer held, so the program has left the wait by a long jump.
    close_wait(thread, now);
    return false;
  }
  const bool is_wall_clock = wall_clock.leave_out != nullptr && trigger.cause == Trigger::Cause::timer;
  thread.wait.was_signalled |= is_wall_clock;
  return is_wall_clock;
}

}  // namespace sonde::runtime
