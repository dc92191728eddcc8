#include "hpcrun-like/helper/watch.hpp"

#include <utility>

#include "hpcrun-like/arch/context.hpp"
#include "hpcrun-like/arch/threads.hpp"
#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/handler/locks.hpp"
#include "hpcrun-like/handler/observer.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/sightings.hpp"
#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/handler/walk.hpp"
#include "hpcrun-like/helper/blocking_call.hpp"
#include "hpcrun-like/helper/cores.hpp"
#include "hpcrun-like/helper/helper.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

// The last of those that threads try first, and so the least likely to be in use.
constexpr std::uint32_t helpers_walker = 63;

unwind::Registers registers_in(const BlockingCall& call) {
  unwind::Registers registers;
  registers.set(unwind::Registers::program_counter, call.pc);
  registers.set(unwind::Registers::stack_pointer, call.sp);
  for (std::size_t i = 0; call.number >= 0 && i < std::size(call.arguments); ++i)
    registers.set(arch::argument_registers[i], call.arguments[i]);
  return registers;
}

}  // namespace

// Fails if the thread is using its state, or if the state has passed to another thread. The thread may have
// to wait meanwhile, so nothing slow is done.
class Watch::Hold {
 public:
  explicit Hold(const Watch& watch) : thread_(*watch.thread_), is_held_(try_hold(thread_, Holder::helper)) {
    is_valid_ = is_held_ && thread_.is_sampled && thread_.starts == watch.starts_;
  }
  Hold(const Hold&) = delete;
  ~Hold() {
    if (is_held_) let_go(thread_);
  }

  explicit operator bool() const { return is_valid_; }

 private:
  Thread& thread_;
  bool is_held_;
  bool is_valid_;
};

void Watch::drop() {
  if (task_clock_.is_open()) {
    task_clock_.close();
    start_task_clock(0);
  }
  call_file_.close();
  schedule_file_.close();
  has_tried_task_clock_ = false;
}

void Watch::refresh(std::uint64_t now) {
  const std::uint32_t starts = thread_->starts;
  const int id = thread_->is_sampled ? thread_->id.load() : 0;
  if (starts != starts_ || id != id_) {
    task_clock_.close();
    drop();
    Thread& thread = *thread_;
    *this = {};
    thread_ = &thread;
    id_ = id;
    starts_ = starts;
    is_main_ = thread.entry == measurement::Entry::main_thread;
    looked_ns_ = now;
  }
}

void Watch::grant_task_clock() {
  if (is_active() && thread_->wants_task_clock && !std::exchange(has_tried_task_clock_, true)) {
    same_looks_ = 0;
    if (const std::uint64_t period_ns = task_clock_.open(id_)) start_task_clock(period_ns);
  }
}

// The account must learn of the new period, so this waits for a sample to end.
void Watch::start_task_clock(std::uint64_t period_ns) {
  constexpr unsigned most_attempts = 20;
  for (unsigned attempt = 0; attempt < most_attempts && thread_->starts == starts_ && thread_->is_sampled;
       ++attempt) {
    const Clocks now{now_ns(), cpu_ns(id_)};
    if (const Hold hold(*this); hold) {
      if (now.cpu_ns != 0) thread_->account.read(now);
      thread_->account.restart_task_clock(period_ns);
      tuned_at_ = thread_->account.overflow_count();
      return;
    }
    sleep_a_moment();
  }
  needs_tuning_ = true;
}

bool Watch::is_dormant() const {
  constexpr std::uint32_t looks_until_dormant = 2;
  return !is_main_ && same_looks_ >= looks_until_dormant;
}

Schedstat Watch::read_schedstat() {
  char buffer[Schedstat::longest_line];
  return Schedstat::from_text(schedule_file_.read(id_, "schedstat", buffer));
}

void Watch::spare_restless_thread(std::uint64_t now) {
  if (!restlessness_.is_due(now, {task_clock_.is_open(), clock_settings.period_ns(), clock_settings.tick_ns}))
    return;
  const Restlessness::Step step =
      restlessness_.count_turns(now, read_schedstat().turns, task_clock_.is_open());
  if (step == Restlessness::Step::allow_task_clock) {
    has_tried_task_clock_ = task_clock_.is_open();
  } else if (step == Restlessness::Step::stop_task_clock) {
    task_clock_.close();
    start_task_clock(0);
  }
}

void Watch::tell_observer(std::uint64_t now, std::uint64_t gap_ns) const {
  add_recent_sample(*thread_, {now, gap_ns, item_, true});
  if (observer == nullptr || item_ == Item::lost || thread_->thread_pointer == 0 || thread_->is_foreign)
    return;
  arch::set_thread_pointer(thread_->thread_pointer);
  observer->sampled(item_, now, gap_ns);
  arch::set_thread_pointer(helper_thread_pointer());
}

// It ended some time after the last look.
void Watch::leave_wait(std::uint64_t now) {
  is_waiting_ = false;
  if (uncounted_looks_ > 0)
    thread_->profile.count_samples(clock_settings.metric_of(part_), std::exchange(uncounted_looks_, 0));
  close_wait(*thread_, (looked_ns_ + now) / 2);
}

// The time is paid when the wait ends. If the process dies first, the reader adds it from the open wait.
void Watch::continue_wait(std::uint64_t now, std::uint64_t gap_ns) {
  const Hold hold(*this);
  if (!hold) return;
  looked_ns_ = now;
  ++same_looks_;
  thread_->account.continue_wait(now);
  if (item_ != Item::lost) ++uncounted_looks_;
  tell_observer(now, gap_ns);
}

// False if the thread turns out to run.
bool Watch::examine(Clocks now, std::uint64_t gap_ns) {
  char buffer[256];
  const std::optional<BlockingCall> call = parse_blocking_call(call_file_.read(id_, "syscall", buffer));
  if (!call) return false;
  const std::uint64_t delay_ns = read_schedstat().run_delay_ns;
  const TimePart part = classify(*call, id_);
  awaited_mutex_ = awaited_mutex(*call);
  futex_ = FutexWait(*call);
  const bool is_paused = paused;
  team_epoch_ = thread_->openmp.team_epoch();
  thread_->is_looked_at = true;
  Walk walk(*thread_, helpers_walker, helper_id());
  const bool is_walked = thread_->is_sampled && thread_->starts == starts_ && (is_paused || hold_libraries());
  if (is_walked && !is_paused) {
    walk.from_wait(registers_in(*call), helper_thread_pointer());
    release_libraries();
  }
  thread_->is_looked_at = false;
  if (!is_walked || cpu_ns(id_) != now.cpu_ns) return false;

  const Hold hold(*this);
  if (!hold) return false;
  leave_wait(now.wall_ns);
  item_ = is_paused ? Item::lost : walk.place();
  part_ = part;
  was_paused_ = is_paused;
  is_waiting_ = true;
  looked_ns_ = now.wall_ns;
  TimeAccount& account = thread_->account;
  ProfilePayee payee(*thread_);
  needs_tuning_ |= follow_period(*thread_);
  account.read(now);
  account.sort_time(true);
  account.add_run_delay(delay_ns);
  add_to_timeline(*thread_, item_, TimePart::ready, account.unpaid_ready_ns(), now.wall_ns - gap_ns / 2);
  account.add_wait(payee, item_, part, now.wall_ns);
  if (item_ == Item::lost) thread_->whereabouts.lose_sight();
  if (is_paused) return true;
  walk.count_as_sample(item_);
  if (item_ == Item::lost) return true;
  thread_->whereabouts.note_wait(thread_->profile, id_, item_, now.wall_ns,
                                 {part, futex_.is_endless(), now.cpu_ns});
  thread_->profile.count_samples(clock_settings.metric_of(part), 1);
  thread_->profile.wait() = {process.epoch_ns + now.wall_ns, static_cast<std::uint32_t>(item_),
                             clock_settings.metric_of(part)};
  add_to_timeline(*thread_, item_, part, gap_ns / 2, now.wall_ns);
  if (clock_settings.wall_time_leads) trace_activity(*thread_, item_, now.wall_ns);
  tell_observer(now.wall_ns, gap_ns);
  return true;
}

void Watch::tend_running_thread(Clocks now) {
  // A period that stayed could keep step with the program's own. A long run has enough of them to change less
  // often.
  constexpr std::uint64_t shortest_stretch = 8;
  constexpr std::uint64_t stretches_per_doubling = 32;
  TimeAccount& account = thread_->account;
  bool needs_run_delay = false;
  if (const Hold hold(*this); hold) {
    // It has slept, and may not have had a sample since.
    if (is_waiting_) {
      account.read(now);
      account.sort_time(true);
    }
    leave_wait(now.wall_ns);
    looked_ns_ = now.wall_ns;
    account.end_wait(now.wall_ns);
    thread_->whereabouts.note_running(now.cpu_ns, now.wall_ns);
    if (paused) thread_->whereabouts.lose_sight();
    needs_run_delay = account.needs_run_delay();
    needs_tuning_ |= follow_period(*thread_);
    const std::uint64_t count = account.overflow_count();
    needs_tuning_ |= count - tuned_at_ >= std::max(shortest_stretch, count / stretches_per_doubling);
  }
  if (needs_run_delay) {
    const std::uint64_t delay_ns = read_schedstat().run_delay_ns;
    if (const Hold hold(*this); hold) {
      ProfilePayee payee(*thread_);
      account.add_run_delay(delay_ns);
      account.settle(payee);
    }
  }
  if (task_clock_.is_open() && std::exchange(needs_tuning_, false))
    start_task_clock(task_clock_.change_period());
  // On a busy machine a thread can run between ticks for long, and so never ask. At a high rate, a tick is
  // late.
  if (first_cpu_ns_ == 0) first_cpu_ns_ = now.cpu_ns;
  if (clock_settings.has_task_clock && !has_tried_task_clock_ && thread_->timer.exists &&
      now.cpu_ns - first_cpu_ns_ >= std::min(clock_settings.tick_ns, clock_settings.period_ns())) {
    thread_->wants_task_clock = true;
    grant_task_clock();
  }
}

// Of a thread that is blocked.
void Watch::follow_mutexes(std::uint64_t now, std::uint64_t gap_ns) {
  if (holds_awaited_mutex(id_, now)) {
    if (const Hold hold(*this); hold) charge_holding(*thread_, item_, gap_ns);
  }
  if (awaited_mutex_ != 0) list_awaited_mutex(awaited_mutex_, now);
  // Most waits are over by the next look.
  if (same_looks_ == 0 || !futex_.is_endless()) return;
  const int awaited = futex_.awaited_thread();
  if (const Hold hold(*this); hold) thread_->whereabouts.note_awaited_thread(awaited);
}

// Each time that the thread's CPU time has doubled.
void Watch::record_cores_if_due() {
  constexpr std::uint64_t first_ns = 40'000'000;
  if (cpu_ns_ < std::max(first_ns, 2 * cores_recorded_at_ns_) || paused) return;
  const CoreLimits limits(id_);
  if (const Hold hold(*this); hold) limits.record(thread_->profile, cores_recorded_at_ns_ = cpu_ns_);
}

void Watch::retire_foreign_thread() {
  if (!thread_->is_foreign) return;
  if (const Hold hold(*this); hold) {
    leave_wait(looked_ns_);
    if (cpu_ns_ != 0) thread_->account.read({looked_ns_, cpu_ns_});
    thread_->is_sampled = false;
    thread_->whereabouts.note_end();
    stop_clock(*thread_, looked_ns_);
    trace_idleness(*thread_, looked_ns_);
  } else {
    return;
  }
  thread_->id = 0;
  --known_threads;
  refresh(0);
  thread_->in_use = false;
}

bool Watch::look() {
  const Clocks now{now_ns(), cpu_ns(id_)};
  if (now.cpu_ns == 0) {
    retire_foreign_thread();
    return false;
  }
  const std::uint64_t gap_ns = now.wall_ns - looked_ns_;
  const bool has_run = std::exchange(cpu_ns_, now.cpu_ns) != now.cpu_ns;
  const bool means_the_same = was_paused_ == paused && team_epoch_ == thread_->openmp.team_epoch();
  if (is_waiting_ && !has_run && !has_left_wait_ && means_the_same) {
    continue_wait(now.wall_ns, gap_ns);
    follow_mutexes(now.wall_ns, gap_ns);
    return false;
  }
  same_looks_ = 0;
  const Item last_wait = is_waiting_ && !has_left_wait_ ? item_ : Item::root;
  const bool is_blocked = examine(now, gap_ns);
  if (is_blocked) {
    follow_mutexes(now.wall_ns, gap_ns);
  } else {
    tend_running_thread(now);
  }
  record_cores_if_due();
  spare_restless_thread(now.wall_ns);
  has_left_wait_ = !is_blocked;
  return is_blocked && item_ != last_wait;
}

void Watch::finish() {
  if (!is_active()) return;
  has_tried_task_clock_ = true;
  if (helper_id() != 0) look();
  const std::uint64_t delay_ns = helper_id() != 0 && is_active() ? read_schedstat().run_delay_ns : 0;
  constexpr unsigned most_attempts = 500;
  for (unsigned attempt = 0; attempt < most_attempts && is_active(); ++attempt, sleep_a_moment()) {
    const Clocks now{now_ns(), cpu_ns(id_)};
    const Hold hold(*this);
    if (!hold && thread_->holder == Holder::itself) continue;
    if (!hold || now.cpu_ns == 0) return;
    thread_->account.read(now);
    // The scheduler's figure lacks a wait for a core that has not ended.
    thread_->account.sort_time(is_waiting_);
    thread_->account.add_run_delay(delay_ns);
    leave_wait(now.wall_ns);
    thread_->account.end_wait(now.wall_ns);
    ProfilePayee payee(*thread_);
    thread_->account.catch_up(payee);
    trace_idleness(*thread_, now.wall_ns);
    return;
  }
}

}  // namespace sonde::runtime
