// Feeding a thread's TimeAccount from the kernel's clocks, and its results to the thread's profile.
#pragma once

#include "hpcrun-like/arch/context.hpp"
#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

struct ClockSettings {
  bool is_on = false;
  bool wall_time_leads = false;
  std::atomic<bool> has_task_clock = false;
  // Before Linux 5.10 a tick's signal is sent at once, and cuts short a call that the tick found running.
  bool ticks_interrupt_calls = false;
  std::uint64_t first_period_ns = 0;
  std::uint64_t full_rate_samples = 0;
  std::uint64_t tick_ns = 0;
  std::uint32_t metrics[schema::time_part_count] = {};

  std::uint32_t metric_of(TimePart part) const { return metrics[static_cast<std::size_t>(part)]; }
  std::uint64_t period_ns() const;
  Spacing spacing() const;
  bool filters_ticks() const { return !arch::context_shows_kernel && !ticks_interrupt_calls; }
};

inline constinit ClockSettings clock_settings;

// The helper opens every task clock under this descriptor, which its signals then carry.
inline constexpr int task_clock_descriptor = 0;

// Sonde's timers carry their thread's state. Null for one of the program's.
Thread* owner_of_timer(const siginfo_t& information);

// `setting` is "KIND,PERIOD_NS,EVENT", from the launcher. KIND is `wall` or `cpu`.
void configure_clock(std::string_view setting, bool has_task_clock, bool ticks_interrupt_calls);

// The caller holds the thread, and need not be it.
void start_clock(Thread& thread, Clocks start, bool may_signal);
void stop_clock(Thread& thread, std::uint64_t now);

// The caller holds the thread. True if the process's period is no longer the thread's, which now follows it.
bool follow_period(Thread& thread);

// In the child of a fork, which has no timers.
void forget_timers();

// On the thread itself. The first returns its CPU clock.
std::uint64_t read_own_clocks(Thread& thread, std::uint64_t now);
void read_clocks_at_overflow(Thread& thread, std::uint64_t now);

// The time that this tick stands for; 0 if it is no sample.
std::uint64_t weigh_tick(Thread& thread, const Trigger& trigger, std::uint64_t now);

// For one that cannot be a sample. It may end a long call, for which the next must not be taken to stand.
void discard_tick(Thread& thread);

// Charges a profile. What has no call path goes under `entry`. Item::lost stands for time that is not
// measured.
class ProfilePayee final : public Payee {
 public:
  ProfilePayee(Profile& profile, measurement::Entry entry) : profile_(profile), entry_(entry) {}
  explicit ProfilePayee(Thread& thread) : ProfilePayee(thread.profile, thread.entry) {}

  void pay(Item item, TimePart part, std::int64_t ns) override;
  void pay_unseen(TimePart part, std::uint64_t ns) override;
  void pay_to(measurement::Placeholder placeholder, TimePart part, std::uint64_t ns);
  void pay_start_up(TimePart part, std::uint64_t ns);
  Item item_of(measurement::Placeholder placeholder);

 private:
  Profile& profile_;
  measurement::Entry entry_;
};

}  // namespace sonde::runtime
