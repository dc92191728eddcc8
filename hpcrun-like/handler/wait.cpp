#include "hpcrun-like/handler/wait.hpp"

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"

namespace sonde::runtime {
namespace {

void open_wait(Thread& thread, Item item, std::uint64_t now) {
  thread.wait = {WaitPhase::waiting, false, item, now};
  if (item == Item::lost || wall_clock.leave_out == nullptr) return;
  measurement::OpenWait& published = thread.profile.wait();
  published.item = static_cast<std::uint32_t>(item);
  published.metric = wall_clock.metric;
  __atomic_store_n(&published.since_ns, process.epoch_ns + now, __ATOMIC_RELEASE);
}

}  // namespace

OuterWait begin_wait(unwind::Address callee) {
  Thread* thread = enter_runtime();
  if (thread == nullptr) return {};
  const OuterWait outer{true, thread->wait.phase != WaitPhase::none, thread->wait.item};
  change_signal_mask(SIG_BLOCK, sampling_signals);
  Item item = Item::lost;
  const bool is_timed = wall_clock.leave_out != nullptr && thread->is_sampled && !paused;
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
  change_signal_mask(SIG_UNBLOCK, sampling_signals);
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
  wall_clock.leave_out(thread, now - wait.since_ns);
  thread.profile.wait().since_ns = 0;
  if (wait.was_signalled || now - wait.since_ns >= configuration.period_ns) {
    thread.charges.clear();
    thread.charges.add(wall_clock.metric, now - wait.since_ns);
    record_sample(thread, wait.item);
    trace_activity(thread, wait.item, wait.since_ns, now);
  } else {
    thread.profile.charge(wait.item, wall_clock.metric, now - wait.since_ns);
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
