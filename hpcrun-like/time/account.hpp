// Dividing a thread's wall time into its parts, and among call paths. It reads no clock and makes no call.
//
// The amounts are exact: CPU time is the thread's clock, and the rest of its wall time is ready or blocked.
// Three kinds of sighting say where they were spent.
//
// - The task clock overflows in user code, at a period that keeps changing, so it locks to no rhythm of the
//   program's. An overflow weighs one period. One that falls in the kernel is missed, because a signal there
//   could cut a call short.
// - The kernel's tick finds the thread anywhere, and its signal waits for the return to user code. Ticks that
//   found it in the kernel share the time of the missed overflows. Until the task clock runs, all ticks share
//   all CPU time, which is how short threads are sampled.
// - The helper thread looks at the thread while it is blocked, and these looks share the blocked time.
//
// Time off the CPU was ready if the thread never slept meanwhile, and otherwise as far as the scheduler says
// that it waited for a core. It goes to the next sighting, which is where the thread was stopped or woken.
//
// An account goes on from a finished thread to the next one. All-zero memory is valid.
#pragma once

#include "hpcrun-like/time/shared_time.hpp"

namespace sonde::runtime {

struct Clocks {
  std::uint64_t wall_ns;
  std::uint64_t cpu_ns;
};

struct Spacing {
  std::uint64_t tick_ns;
  std::uint64_t look_ns;

  bool operator==(const Spacing&) const = default;
};

class TimeAccount {
 public:
  void begin_thread(Clocks start, Spacing spacing);
  Spacing spacing() const { return spacing_; }
  void change_spacing(Spacing spacing);
  // Time from a stretch with few sightings may still await one when they have become frequent again.
  Spacing widest_spacing() const { return widest_; }

  // Each of the calls below is for the time up to the last reading.
  void read(Clocks now);

  // Reading the CPU clock is a system call. An overflow that comes one period after the last needs none.
  bool read_if_on_time(std::uint64_t wall_ns);

  // Whether it is worth asking the kernel if the thread has slept since it was last asked.
  bool has_unsorted_time() const;
  void sort_time(bool has_slept);

  // `total_ns` is how long the thread has waited for a core so far. It is only needed after it has slept.
  bool needs_run_delay() const { return slept_ns_ > 0 || !has_run_delay_; }
  void add_run_delay(std::uint64_t total_ns);

  // The task clock starts afresh with this period, or stops if that is 0.
  void restart_task_clock(std::uint64_t period_ns);
  bool has_task_clock() const { return period_ns_ != 0; }
  bool relies_on_ticks() const { return !has_overflowed_; }
  std::uint64_t overflow_count() const { return overflow_count_; }

  // These two return the time that the sighting stands for, on a CPU or ready.
  std::uint64_t add_overflow(Payee& payee, Item item, std::uint64_t wall_ns);
  std::uint64_t add_tick(Payee& payee, Item item, std::uint64_t weight_ns);
  // The ready part of what the next of them will return.
  std::uint64_t unpaid_ready_ns() const { return ready_ns_; }

  // The time of an overflow that Sonde itself has kept from being a sample goes to the next one.
  void skip_overflows(std::uint32_t count) { skipped_ += count; }
  void skip_overflows_within(std::uint64_t ns) { skipped_ += period_ns_ != 0 ? ns / period_ns_ : 0; }

  // The overflow that is about to be added ends a stall, and so also stands for those that it swallowed.
  void add_stall(std::uint64_t ns) { stall_ns_ += ns; }

  // The thread has given up its core here, for about this long. Returns the time that is charged.
  std::uint64_t add_yield(Payee& payee, Item item, std::uint64_t ns);

  // Takes out up to this much, where ticks cannot find the thread in the kernel.
  std::uint64_t take_kernel_time(std::uint64_t ns);

  // The helper has looked, and found the thread in a new wait, in the same one, or in none. A look stands for
  // half of the time to the looks on either side.
  void add_wait(Payee& payee, Item item, TimePart part, std::uint64_t wall_ns);
  void continue_wait(std::uint64_t wall_ns);
  void end_wait(std::uint64_t wall_ns);

  void settle(Payee& payee);

  // Pays all that the sightings can stand for, up to the last reading.
  void catch_up(Payee& payee);

  // What the thread's sightings cannot stand for is left to those of the next thread.
  void end_thread(Payee& payee, std::uint64_t wall_ns);

  // Pays what is left as unseen.
  void pay_remainder(Payee& payee);

  // Of all its threads.
  std::uint64_t total_cpu_ns() const { return total_cpu_ns_; }

 private:
  void add_cpu_time(std::uint64_t ns);
  void miss_overflows(std::uint64_t count);
  void miss_overdue_overflows();
  std::uint64_t advance_look(std::uint64_t wall_ns);
  std::uint64_t pay_ready_time(Payee& payee, Item item);

  Spacing spacing_;
  Spacing widest_;
  std::uint64_t start_wall_ns_;
  std::uint64_t start_cpu_ns_;
  std::uint64_t cpu_ns_;
  std::uint64_t total_cpu_ns_;
  bool is_ahead_;  // of the CPU clock, by what was taken on trust

  std::uint64_t period_ns_;
  bool has_overflowed_;
  std::uint32_t skipped_;
  std::uint64_t overflow_count_;
  std::uint64_t overflow_wall_ns_;
  std::uint64_t since_overflow_ns_;
  std::uint64_t stall_ns_;
  std::uint64_t carried_ns_;   // from before the task clock's last start
  std::uint64_t tick_cpu_ns_;  // at the thread's last tick
  SharedTime ticked_;

  std::uint64_t off_cpu_ns_;
  std::uint64_t unsorted_ns_;
  std::uint64_t slept_ns_;  // blocked, or ready between sleeps
  bool has_run_delay_;
  std::uint64_t run_delay_ns_;
  std::int64_t unmatched_delay_ns_;  // the scheduler's figure, less the time that has been called ready
  std::uint64_t ready_ns_;
  Item last_item_;
  bool is_waiting_;
  std::uint64_t looked_ns_;
  SharedTime blocked_;
};

}  // namespace sonde::runtime
