#include "hpcrun-like/sources/perf.hpp"

#include <cerrno>
#include <memory>
#include <utility>

#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/helper/helper.hpp"
#include "hpcrun-like/sources/perf_counter.hpp"
#include "hpcrun-like/store/definitions.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

// A processor's own events are known only by their names.
schema::Role role_of(const perf_event_attr& event) {
  const auto config = static_cast<std::uint32_t>(event.config);  // without the kind of core
  if (event.type == PERF_TYPE_HARDWARE) {
    const bool is_cycles = config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES;
    return is_cycles ? schema::Role::cycles : schema::Role::amount;
  }
  if (event.type != PERF_TYPE_SOFTWARE) return schema::Role::unstated;
  const bool is_time = config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK;
  return is_time ? schema::Role::cpu_clock : schema::Role::amount;
}

class PerfSource final : public Source {
 public:
  explicit PerfSource(std::string_view setting) {
    const auto next_number = [&] { return to_number(take_field(setting, ',')); };
    attributes_.type = next_number();
    attributes_.config = next_number();
    attributes_.config1 = next_number();
    attributes_.config2 = next_number();
    attributes_.precise_ip = next_number();
    attributes_.freq = next_number();
    attributes_.sample_period = next_number();
    const std::uint64_t kinds_of_core = next_number();
    second_config_ = next_number();
    counter_count_ = kinds_of_core == 2 ? 2 : 1;
    scaling_ = kinds_of_core == 0 ? Scaling::by_time : Scaling::none;
    // An overflow inside the kernel would interrupt the program's system calls.
    attributes_.exclude_kernel = attributes_.exclude_hv = interrupts() ? 1 : 0;
    name_ = take_field(setting, ',');
    metric_ = define_metric({.name = name_, .role = role_of(attributes_)}, setting, measurement::sampled);
  }

  void start(Slot& slot) override {
    perf_event_attr attributes = attributes_;
    for (PerfCounter& counter : counters(slot)) {
      if (const int error = counter.open(attributes, scaling_))
        warn_once(was_refused_, "some threads go without ", name_, ": ", explain(error), " (error ", error,
                  ")");
      attributes.config = second_config_;
    }
  }

  void stop(Slot& slot) override {
    on_helper([&] {
      take_last_counts(slot);
      for (PerfCounter& counter : counters(slot)) counter.close();
    });
    warn_if_starved();
  }

  void enter_sonde(Slot& slot) override {
    for (PerfCounter& counter : counters(slot)) counter.enter_sonde();
  }

  void leave_sonde(Slot& slot) override {
    for (PerfCounter& counter : counters(slot)) counter.leave_sonde();
  }

  void collect(Slot& slot, const Trigger& trigger, Charges& charges) override {
    if (!interrupts()) return;
    std::uint64_t count = 0;
    for (PerfCounter& counter : counters(slot)) {
      const CounterProgress progress = counter.take_overflows();
      count += progress.count;
      if (progress.multiplexed) mark_multiplexed(metric_);
      if (progress.throttled) {
        warn_once(was_throttled_, "the kernel has throttled ", name_,
                  ", which overflows too often, so its counts are too low; give it a lower rate");
      }
      if (progress.exact_address != 0 && trigger.cause == Trigger::Cause::counter)
        charges.exact_address = progress.exact_address;
    }
    charges.add(metric_, count);
  }

  void read(Slot& slot, Charges& charges) override {
    if (!interrupts()) charges.add(metric_, counters(slot).front().take_count(), false);
  }

  void take_remainder(Slot& slot, Charges& charges) override {
    take_last_counts(slot);
    charges.add(metric_, std::exchange(slot.as<State>().unsampled, 0), false);
  }

  bool can_sample() const {
    perf_event_attr attributes = attributes_;
    attributes.sample_period = std::uint64_t{1} << 40;  // no signal may come yet
    attributes.freq = 0;
    PerfCounter trial{};
    const bool opens = interrupts() && trial.open(attributes, scaling_) == 0;
    on_helper([&] { trial.close(); });
    return opens;
  }

 private:
  struct State {
    PerfCounter counters[2];
    std::uint64_t unsampled;  // after the last overflows of the threads that have had this slot
  };

  static std::string_view explain(int error) {
    switch (error) {
      case EPERM: return "perf events are not allowed, or kernel.perf_event_mlock_kb is used up";
      case EACCES: return "perf events are not allowed";
      case EINVAL:
        return "the kernel refuses its rate, and may have lowered kernel.perf_event_max_sample_rate";
      case ENOENT:
      case EOPNOTSUPP: return "this node cannot sample it";
      default: return "the kernel refuses it";
    }
  }

  template <class... Parts>
  static void warn_once(std::atomic<bool>& has_warned, const Parts&... parts) {
    if (!has_warned.exchange(true)) warn(Text<400>().assign(parts...).view());
  }

  bool interrupts() const { return attributes_.sample_period != 0; }
  std::span<PerfCounter> counters(Slot& slot) const { return {slot.as<State>().counters, counter_count_}; }

  void take_last_counts(Slot& slot) {
    CounterReading finals[2] = {};
    std::size_t count = 0;
    for (PerfCounter& counter : counters(slot)) {
      const std::optional<CounterReading> reading = counter.read();
      if (!reading) continue;
      const CounterProgress progress = counter.take_up_to(finals[count++] = *reading);
      if (!paused) slot.as<State>().unsampled += progress.count;
    }
    if (count == counter_count_ && was_starved({finals, count}, scaling_)) is_starved_ = true;
  }

  void warn_if_starved() {
    if (!is_starved_) return;
    warn_once(was_called_starved_, "other events have kept ", name_,
              " from a hardware counter, so its counts are too low; measure fewer at a time");
  }

  perf_event_attr attributes_{};
  std::uint64_t second_config_ = 0;
  std::size_t counter_count_ = 1;
  Scaling scaling_ = Scaling::by_time;
  std::string_view name_;
  std::uint32_t metric_ = 0;
  std::atomic<bool> is_starved_ = false;
  std::atomic<bool> was_refused_ = false, was_throttled_ = false, was_called_starved_ = false;
};

alignas(PerfSource) std::byte room[max_sources][sizeof(PerfSource)];
std::size_t source_count = 0;

PerfSource* source_at(std::size_t index) { return reinterpret_cast<PerfSource*>(room[index]); }

}  // namespace

void add_perf_source(std::string_view setting) {
  if (sources().size() < max_sources) add_source(*std::construct_at(source_at(source_count++), setting));
}

bool can_perf_sample() {
  for (std::size_t index = 0; index < source_count; ++index) {
    if (source_at(index)->can_sample()) return true;
  }
  return false;
}

}  // namespace sonde::runtime
