// CPUTIME and REALTIME: a POSIX timer for each thread. A sample weighs the clock's advance since the last
// one, so totals are right however late or seldom the signals come.
#include "hpcrun-like/sources/clock.hpp"

#include <utility>

#include "hpcrun-like/handler/definitions.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/wait.hpp"
#include "hpcrun-like/sources/perf_counter.hpp"

namespace sonde::runtime {
namespace {

class ClockSource final : public Source {
 public:
  struct State {
    bool has_timer;
    int timer;
    std::uint64_t last_ns;
    // Time that no sample has taken yet. It passes to the next thread, so short threads are sampled in turn.
    std::uint64_t owed_ns;
    PerfCounter fine_timer;
  };

  void configure(std::string_view setting) {
    const std::string_view kind = take_field(setting, ',');
    clock_ = kind == "wall" ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    is_fine_ = kind == "fine-cpu";
    period_ns_ = to_number(take_field(setting, ','));
    metric_ = define_metric(is_wall() ? "REALTIME (sec)" : "CPUTIME (sec)", setting, ns_per_second,
                            measurement::sampled);
  }

  bool is_wall() const { return clock_ == CLOCK_MONOTONIC; }
  std::uint32_t metric() const { return metric_; }

  void start(Slot& slot) override {
    auto& state = slot.as<State>();
    state.last_ns = clock_ns(clock_);
    sigevent event{};
    event.sigev_value.sival_ptr = this;
    event.sigev_signo = sampling_signal;
    event.sigev_notify = SIGEV_THREAD_ID;
    event._sigev_un._tid = static_cast<int>(system_call(SYS_gettid));
    state.has_timer = system_call(SYS_timer_create, clock_, &event, &state.timer) == 0;
    if (!state.has_timer)
      return warn_once("some threads are not sampled: no timer can be made (see ulimit -i)");
    if (is_fine_) start_fine_timer(state);
    const std::uint64_t first_ns = period_ns_ - std::min(state.owed_ns, period_ns_ - period_ns_ / 128);
    const itimerspec schedule{to_timespec(period_ns_), to_timespec(first_ns)};
    system_call(SYS_timer_settime, state.timer, 0, &schedule, nullptr);
  }

  void stop(Slot& slot) override {
    auto& state = slot.as<State>();
    if (std::exchange(state.has_timer, false)) system_call(SYS_timer_delete, state.timer);
    state.fine_timer.close();
    advance(state);
    if (paused) state.owed_ns = 0;
  }

  void collect(Slot& slot, const Trigger& trigger, Charges& charges) override {
    auto& state = slot.as<State>();
    const std::uint64_t overflows = state.fine_timer.take_overflows().overflows;
    if (overflows == 0 && trigger.cause != Trigger::Cause::timer) return;
    advance(state);
    const std::uint64_t weight =
        state.fine_timer.is_open() ? fine_weight(state, trigger, overflows) : state.owed_ns;
    state.owed_ns -= weight;
    charges.add(metric_, weight);
  }

  void take_remainder(Slot& slot, Charges& charges) override {
    charges.add(metric_, std::exchange(slot.as<State>().owed_ns, 0), false);
  }

 private:
  void advance(State& state) const {
    const std::uint64_t now = clock_ns(clock_);
    state.owed_ns += now - std::min(now, state.last_ns);
    state.last_ns = now;
  }

  // A CPU timer fires only on the kernel's tick. Above that rate, perf's task clock sends the signals.
  void start_fine_timer(State& state) {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = period_ns_;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    if (state.fine_timer.open(attributes) == 0) return;
    warn_once("some threads are sampled only at the kernel's tick rate: a perf event was refused");
  }

  // The task clock fires in user code alone, and takes one period each time. What it leaves was spent in the
  // kernel, and goes to the system call that the tick next finds, or at long last to whatever it finds.
  std::uint64_t fine_weight(const State& state, const Trigger& trigger, std::uint64_t overflows) const {
    constexpr std::uint64_t longest_debt_ns = 50'000'000;
    if (overflows > 0) return std::min(state.owed_ns, overflows * period_ns_);
    if (!trigger.in_system_call && state.owed_ns < longest_debt_ns) return 0;
    return state.owed_ns - std::min(state.owed_ns, period_ns_);
  }

  void warn_once(std::string_view message) {
    if (!warned_.exchange(true)) warn(message);
  }

  clockid_t clock_ = 0;
  bool is_fine_ = false;
  std::uint64_t period_ns_ = 0;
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
