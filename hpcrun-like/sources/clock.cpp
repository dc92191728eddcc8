// CPUTIME and REALTIME: a POSIX timer for each thread. A sample weighs the clock's advance since the last
// one, so totals are right however late or seldom the signals come.
#include "hpcrun-like/sources/clock.hpp"

#include <sys/prctl.h>

#include <utility>

#include "hpcrun-like/handler/definitions.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/wait.hpp"
#include "hpcrun-like/sources/perf_counter.hpp"

namespace sonde::runtime {
namespace {

// The kernel's encoding, as in pthread_getcpuclockid.
constexpr clockid_t cpu_clock_of(int thread_id) { return ~thread_id * 8 + 6; }

class ClockSource final : public Source {
 public:
  struct State {
    bool has_timer;
    bool has_tried_fine_timer;
    int timer;
    clockid_t clock_for_others;
    std::uint64_t last_ns;
    std::uint64_t owed_ns;     // what the next sample will weigh so far
    std::uint64_t backlog_ns;  // of finished threads, which no later one has taken on
    PerfCounter fine_timer;
  };

  void configure(std::string_view setting) {
    const std::string_view kind = take_field(setting, ',');
    clock_ = kind == "wall" ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    is_fine_ = kind == "fine-cpu";
    period_ns_ = to_number(take_field(setting, ','));
    timespec tick{};
    system_call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns_ = tick.tv_nsec;
    metric_ = define_metric(is_wall() ? "REALTIME (sec)" : "CPUTIME (sec)", setting, ns_per_second,
                            measurement::sampled);
  }

  bool is_wall() const { return clock_ == CLOCK_MONOTONIC; }
  std::uint32_t metric() const { return metric_; }

  void start(Slot& slot) override {
    auto& state = slot.as<State>();
    state.last_ns = clock_ns(clock_);
    take_on_backlog(state);
    sigevent event{};
    event.sigev_value.sival_ptr = this;
    event.sigev_signo = sampling_signal;
    event.sigev_notify = SIGEV_THREAD_ID;
    event._sigev_un._tid = static_cast<int>(system_call(SYS_gettid));
    state.clock_for_others = is_wall() ? clock_ : cpu_clock_of(event._sigev_un._tid);
    state.has_timer = system_call(SYS_timer_create, clock_, &event, &state.timer) == 0;
    if (!state.has_timer)
      return warn_once("some threads are not sampled: no timer can be made (see ulimit -i)");
    state.has_tried_fine_timer = is_fine_;
    if (is_fine_ && !start_fine_timer(state)) {
      warn_once("some threads are sampled only at the kernel's tick rate: a perf event was refused");
    }
    const std::uint64_t first_ns = period_ns_ - std::min(state.owed_ns, period_ns_ - period_ns_ / 128);
    const itimerspec schedule{to_timespec(period_ns_), to_timespec(first_ns)};
    system_call(SYS_timer_settime, state.timer, 0, &schedule, nullptr);
  }

  void stop(Slot& slot) override {
    auto& state = slot.as<State>();
    if (std::exchange(state.has_timer, false)) system_call(SYS_timer_delete, state.timer);
    state.fine_timer.close();
    advance(state, clock_);
    if (paused) state.owed_ns = 0;
  }

  void collect(Slot& slot, const Trigger& trigger, Charges& charges) override {
    auto& state = slot.as<State>();
    const std::uint64_t overflows = state.fine_timer.take_overflows().overflows;
    if (overflows == 0 && trigger.cause != Trigger::Cause::timer) return;
    const std::uint64_t gap_ns = advance(state, clock_);
    const bool is_tick = state.fine_timer.is_open() && overflows == 0;
    const std::uint64_t weight = is_tick ? weight_of_tick(state, trigger) : state.owed_ns;
    const std::uint64_t paid = std::min(weight, state.owed_ns);
    state.owed_ns -= paid;
    state.last_ns += weight - paid;  // the next samples weigh that much less
    charges.add(metric_, weight);
    if (!trigger.in_system_call) notice_missed_ticks(state, gap_ns);
  }

  void take_remainder(Slot& slot, Charges& charges) override {
    auto& state = slot.as<State>();
    if (state.has_timer && !paused) advance(state, state.clock_for_others);
    charges.add(metric_, std::exchange(state.owed_ns, 0) + std::exchange(state.backlog_ns, 0), false);
  }

 private:
  // Time that no sample took passes to the next thread, so short threads are sampled in turn. That one may
  // run other code, so it takes on no more than one sample weighs.
  void take_on_backlog(State& state) const {
    const std::uint64_t unsampled_ns = state.backlog_ns + state.owed_ns;
    state.owed_ns = std::min(unsampled_ns, period_ns_ + tick_ns_);
    state.backlog_ns = unsampled_ns - state.owed_ns;
  }

  // Returns the time since the last call.
  static std::uint64_t advance(State& state, clockid_t clock) {
    const std::uint64_t passed_ns = std::max(clock_ns(clock), state.last_ns) - state.last_ns;
    state.owed_ns += passed_ns;
    state.last_ns += passed_ns;
    return passed_ns;
  }

  // A CPU timer fires only on the kernel's tick. Above that rate, perf's task clock sends the signals.
  bool start_fine_timer(State& state) const {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = period_ns_;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    return state.fine_timer.open(attributes) == 0;
  }

  // On a busy machine a thread can run between ticks for long, unseen. It then gets the task clock too,
  // unless a seccomp filter might answer that by killing the process.
  void notice_missed_ticks(State& state, std::uint64_t gap_ns) const {
    if (is_wall() || gap_ns < period_ns_ + 2 * tick_ns_ || std::exchange(state.has_tried_fine_timer, true))
      return;
    if (system_call(SYS_prctl, PR_GET_SECCOMP) == 0) start_fine_timer(state);
  }

  // The task clock fires in user code alone, so ticks stand for the time in the kernel. One that finds a
  // system call weighs a whole tick, which is right on average however short the calls are.
  std::uint64_t weight_of_tick(const State& state, const Trigger& trigger) const {
    const std::uint64_t spacing_ns = std::max(tick_ns_, period_ns_);
    const std::uint64_t whole_ticks_ns = state.owed_ns / spacing_ns * spacing_ns;
    // Not on credit twice: a thread that runs only just before each tick would owe ever more.
    if (trigger.in_system_call && state.owed_ns > 0) return std::max(whole_ticks_ns, spacing_ns);
    return whole_ticks_ns > spacing_ns ? whole_ticks_ns : 0;
  }

  void warn_once(std::string_view message) {
    if (!warned_.exchange(true)) warn(message);
  }

  clockid_t clock_ = 0;
  bool is_fine_ = false;
  std::uint64_t period_ns_ = 0;
  std::uint64_t tick_ns_ = 0;
  std::uint32_t metric_ = 0;
  std::atomic<bool> warned_ = false;
};

constinit ClockSource clock_source;
std::size_t clock_slot = 0;

void leave_out_wait(Thread& thread, std::uint64_t duration_ns) {
  thread.slots[clock_slot].as<ClockSource::State>().last_ns += duration_ns;
}

}  // namespace

void add_clock_source(std::string_view setting) {
  clock_source.configure(setting);
  clock_slot = sources().size();
  add_source(clock_source);
  configuration.clock_metric = clock_source.metric();
  if (clock_source.is_wall()) wall_clock = {clock_source.metric(), &leave_out_wait};
}

bool is_clock_signal(const siginfo_t& information) { return information.si_value.sival_ptr == &clock_source; }

}  // namespace sonde::runtime
