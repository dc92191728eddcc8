#include "hpcrun-like/sources/perf.hpp"

#include <memory>

#include "hpcrun-like/handler/definitions.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/sources/perf_counter.hpp"

namespace sonde::runtime {
namespace {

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
    // An overflow inside the kernel would interrupt the program's system calls.
    attributes_.exclude_kernel = attributes_.exclude_hv = interrupts() ? 1 : 0;
    name_ = take_field(setting, ',');
    metric_ = define_metric(name_, setting, 1, measurement::sampled);
  }

  void start(Slot& slot) override {
    const int error = slot.as<PerfCounter>().open(attributes_);
    if (error == 0 || warned_.exchange(true)) return;
    Text<300> message;
    warn(message.assign("some threads go without ", name_, ": the kernel refused it with error ", error)
             .view());
  }

  void stop(Slot& slot) override { slot.as<PerfCounter>().close(); }

  void collect(Slot& slot, const Trigger& /*trigger*/, Charges& charges) override {
    if (!interrupts()) return;
    const PerfCounter::Progress progress = slot.as<PerfCounter>().take_overflows();
    if (progress.multiplexed) mark_multiplexed(metric_);
    charges.add(metric_, progress.count);
  }

  void read(Slot& slot, Charges& charges) override {
    if (!interrupts()) charges.add(metric_, slot.as<PerfCounter>().take_count(), false);
  }

 private:
  bool interrupts() const { return attributes_.sample_period != 0; }

  perf_event_attr attributes_{};
  std::string_view name_;
  std::uint32_t metric_ = 0;
  std::atomic<bool> warned_ = false;
};

alignas(PerfSource) std::byte room[max_sources][sizeof(PerfSource)];

}  // namespace

void add_perf_source(std::string_view setting) {
  if (sources().size() == max_sources) return;
  add_source(*std::construct_at(reinterpret_cast<PerfSource*>(room[sources().size()]), setting));
}

}  // namespace sonde::runtime
