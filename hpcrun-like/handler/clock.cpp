#include "hpcrun-like/handler/clock.hpp"

#include <utility>

#include "hpcrun-like/base/random.hpp"
#include "hpcrun-like/base/sampling_signal.hpp"
#include "hpcrun-like/handler/bell.hpp"
#include "hpcrun-like/handler/sightings.hpp"
#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

using measurement::Placeholder;

std::atomic<std::uint64_t> timer_count = 0;

// Each timer counts against a limit that the program's own timers and signals share.
bool may_add_timer() {
  rlimit limit{};
  system_call(SYS_getrlimit, RLIMIT_SIGPENDING, &limit);
  return timer_count < limit.rlim_cur / 2;
}

// Its clock advances only at ticks, so it fires at every nth tick that finds the thread running. The first is
// any of those n, so that even the shortest thread has its fair chance.
void arm_timer(const Thread& thread) {
  const std::uint64_t tick_ns = clock_settings.tick_ns, spacing_ns = thread.account.spacing().tick_ns;
  // A hypervisor's theft shortens a tick, so a period of exactly one would skip some.
  const itimerspec every_tick{to_timespec(tick_ns / 4), to_timespec(1)};
  const itimerspec some_ticks{to_timespec(spacing_ns), to_timespec(random_between(1, spacing_ns))};
  const bool wants_all = spacing_ns == tick_ns || clock_settings.filters_ticks();
  system_call(SYS_timer_settime, thread.timer.id, 0, wants_all ? &every_tick : &some_ticks, nullptr);
}

bool start_timer(Thread& thread) {
  const ClockSettings& clock = clock_settings;
  sigevent event{};
  event.sigev_value.sival_ptr = &thread;
  event.sigev_signo = sampling_signal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = thread.id;
  const CpuClock kind = clock.ticks_interrupt_calls ? CpuClock::ticked_in_user_code : CpuClock::ticked;
  if (!may_add_timer() ||
      system_call(SYS_timer_create, clock_of(thread.id, kind), &event, &thread.timer.id) != 0)
    return false;
  ++timer_count;
  arm_timer(thread);
  return true;
}

struct Ticked {
  std::uint64_t all_ns;
  std::uint64_t kernel_ns;
};

// Since the last call. A tick between the two readings must not look like one in the kernel.
Ticked read_ticked_time(TickTimer& timer, int thread_id) {
  const std::uint64_t all_ns = cpu_ns(thread_id, CpuClock::ticked);
  const std::uint64_t user_ns = std::min(all_ns, cpu_ns(thread_id, CpuClock::ticked_in_user_code));
  const std::uint64_t kernel_ns = std::max(all_ns - user_ns, timer.kernel_ns);
  return {all_ns - std::exchange(timer.ticked_ns, all_ns),
          kernel_ns - std::exchange(timer.kernel_ns, kernel_ns)};
}

// Where ticks may not sight the thread in the kernel, they still tell how long it was there.
void charge_kernel_time(Thread& thread, Ticked ticked) {
  const std::uint64_t ns =
      thread.account.take_kernel_time(thread.timer.uncharged_kernel_ns += ticked.kernel_ns);
  thread.timer.uncharged_kernel_ns -= ns;
  ProfilePayee(thread).pay_to(Placeholder::kernel, TimePart::cpu, ns);
}

std::uint64_t find_stall(TickTimer& timer, std::uint64_t thread_cpu_ns, std::uint64_t ticked_ns) {
  return timer.stalls.read({thread_cpu_ns, ticked_ns, timer.context_switches}, clock_settings.tick_ns);
}

}  // namespace

std::uint64_t ClockSettings::period_ns() const {
  return first_period_ns * process.slowdown.load(std::memory_order_relaxed);
}

Spacing ClockSettings::spacing() const {
  // Looking more often than this would cost more than the samples do.
  constexpr std::uint64_t shortest_look_ns = 500'000;
  constexpr std::uint64_t longest_look_ns = 100'000'000;
  const std::uint64_t period = period_ns();
  return {std::max(period / tick_ns * tick_ns, tick_ns),
          std::clamp(period, shortest_look_ns, longest_look_ns)};
}

Thread* owner_of_timer(const siginfo_t& information) {
  Thread* owner = first_thread;
  if (this_thread == information.si_value.sival_ptr) return this_thread;
  while (owner != nullptr && owner != information.si_value.sival_ptr) owner = owner->next;
  return owner;
}

void configure_clock(std::string_view setting, bool has_task_clock, bool ticks_interrupt_calls) {
  ClockSettings& clock = clock_settings;
  clock.is_on = true;
  clock.wall_time_leads = take_field(setting, ',') == "wall";
  clock.has_task_clock = has_task_clock;
  clock.ticks_interrupt_calls = ticks_interrupt_calls;
  clock.first_period_ns = to_number(take_field(setting, ','));
  timespec tick{};
  system_call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
  clock.tick_ns = std::max<std::uint64_t>(tick.tv_nsec, 1'000'000);
  for (std::size_t part = 0; part < schema::time_part_count; ++part) {
    clock.metrics[part] = define_metric(schema::metric_of(static_cast<TimePart>(part)), setting,
                                        measurement::sampled | measurement::time_part);
  }
}

void start_clock(Thread& thread, Clocks start, bool may_signal) {
  if (!clock_settings.is_on) return;
  thread.account.begin_thread(start, clock_settings.spacing());
  thread.timer = {};
  if (start.cpu_ns != 0) read_ticked_time(thread.timer, thread.id);
  find_stall(thread.timer, start.cpu_ns, thread.timer.ticked_ns);
  thread.timer.exists = may_signal && start_timer(thread);
  const bool is_first = thread.entry == measurement::Entry::main_thread && !process.is_child;
  // Ticks would give the start of a run too few samples.
  thread.wants_task_clock =
      is_first && clock_settings.has_task_clock && clock_settings.period_ns() < clock_settings.tick_ns;
  // Else the helper would get the tree's first memory, and hold the thread through any long call that maps
  // pages.
  if (is_first) ProfilePayee(thread).item_of(Placeholder::start_up);
  static std::atomic<bool> is_noted = false;
  if (may_signal && !thread.timer.exists && !is_noted.exchange(true))
    warn_from_helper("some threads' CPU time has no call paths: no more timers can be made (see ulimit -i)");
}

void stop_clock(Thread& thread, std::uint64_t now) {
  if (!clock_settings.is_on) return;
  if (std::exchange(thread.timer.exists, false)) {
    system_call(SYS_timer_delete, thread.timer.id);
    --timer_count;
  }
  if (clock_settings.ticks_interrupt_calls && !thread.is_foreign)
    charge_kernel_time(thread, read_ticked_time(thread.timer, 0));
  ProfilePayee payee(thread);
  thread.account.end_thread(payee, now);
  close_wait(thread, now);
  // Time that is left for a later sighting must not come from a stretch that was not to be measured.
  if (paused) thread.account.pay_remainder(payee);
}

bool follow_period(Thread& thread) {
  const Spacing spacing = clock_settings.spacing();
  if (thread.account.spacing() == spacing) return false;
  thread.account.change_spacing(spacing);
  if (thread.timer.exists) arm_timer(thread);
  return true;
}

void forget_timers() { timer_count = 0; }

std::uint64_t read_own_clocks(Thread& thread, std::uint64_t now) {
  const std::uint64_t thread_cpu_ns = cpu_ns();
  thread.account.read({now, thread_cpu_ns});
  if (!thread.account.has_unsorted_time()) return thread_cpu_ns;
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  thread.account.sort_time(std::exchange(thread.timer.sleeps, usage.ru_nvcsw) != usage.ru_nvcsw);
  thread.timer.context_switches = usage.ru_nvcsw + usage.ru_nivcsw;
  return thread_cpu_ns;
}

void read_clocks_at_overflow(Thread& thread, std::uint64_t now) {
  if (thread.account.read_if_on_time(now)) return;
  const std::uint64_t thread_cpu_ns = read_own_clocks(thread, now);
  if (thread.timer.stalls.is_suspect(thread_cpu_ns, clock_settings.tick_ns))
    thread.account.add_stall(find_stall(thread.timer, thread_cpu_ns, cpu_ns(0, CpuClock::ticked)));
  if (clock_settings.ticks_interrupt_calls) charge_kernel_time(thread, read_ticked_time(thread.timer, 0));
}

std::uint64_t weigh_tick(Thread& thread, const Trigger& trigger, std::uint64_t now) {
  const ClockSettings& clock = clock_settings;
  const Ticked ticked = read_ticked_time(thread.timer, 0);
  // A long system call spans many ticks, and gets one signal.
  const auto in_whole_ticks = [&](std::uint64_t ns) {
    const std::uint64_t spacing_ns = thread.account.spacing().tick_ns;
    return std::max<std::uint64_t>((ns + clock.tick_ns / 2) / spacing_ns, 1) * spacing_ns;
  };
  // Several ticks with one signal are one stay that ended here, even with no call: a flood of interrupts.
  const std::uint64_t doubtful_ns =
      trigger.may_return_from_kernel ? 0 : 2 * thread.account.widest_spacing().tick_ns;
  const bool is_in_kernel = !clock.ticks_interrupt_calls && ticked.kernel_ns > doubtful_ns;
  const bool is_sample = is_in_kernel || thread.account.relies_on_ticks();
  const std::uint64_t thread_cpu_ns = read_own_clocks(thread, now);
  const std::uint64_t stall_ns = find_stall(thread.timer, thread_cpu_ns, thread.timer.ticked_ns);
  if (clock.ticks_interrupt_calls) charge_kernel_time(thread, ticked);
  if (clock.has_task_clock && !thread.account.has_task_clock() && !thread.wants_task_clock.exchange(true)) {
    ++thread_events;
    ring_helper();
  }
  if (!is_sample) return stall_ns;
  const std::uint64_t user_ns = ticked.all_ns - std::min(ticked.all_ns, ticked.kernel_ns);
  return in_whole_ticks((is_in_kernel ? ticked.kernel_ns : user_ns) + stall_ns);
}

void discard_tick(Thread& thread) {
  if (!clock_settings.ticks_interrupt_calls) read_ticked_time(thread.timer, 0);
}

void ProfilePayee::pay(Item item, TimePart part, std::int64_t ns) {
  if (ns != 0) profile_.charge(item, clock_settings.metric_of(part), ns);
}

void ProfilePayee::pay_unseen(TimePart part, std::uint64_t ns) { pay_to(Placeholder::unsampled, part, ns); }

void ProfilePayee::pay_to(Placeholder placeholder, TimePart part, std::uint64_t ns) {
  if (ns != 0 && !paused) pay(item_of(placeholder), part, static_cast<std::int64_t>(ns));
}

void ProfilePayee::pay_start_up(TimePart part, std::uint64_t ns) {
  if (ns != 0) pay(item_of(Placeholder::start_up), part, static_cast<std::int64_t>(ns));
}

Item ProfilePayee::item_of(Placeholder placeholder) {
  return profile_.placeholder(
      profile_.child(Item::root, measurement::NodeKind::entry, static_cast<std::uint32_t>(entry_)),
      placeholder);
}

}  // namespace sonde::runtime
