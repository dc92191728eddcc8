#include "hpcrun-like/handler/sightings.hpp"

#include <algorithm>

#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {

void add_to_timeline(Thread& thread, Item item, TimePart part, std::uint64_t weight_ns,
                     std::uint64_t end_ns) {
  // Less would let chance open gaps between sightings, and more would blur where a phase ends.
  constexpr std::uint64_t periods_of_slack = 4;
  Timeline* timeline = item != Item::lost && weight_ns > 0 ? thread.profile.timeline() : nullptr;
  if (timeline == nullptr) return;
  timeline->add_sighting(
      item, part, weight_ns, end_ns - std::min(end_ns, process.start_ns),
      periods_of_slack * std::max({configuration.period_ns, thread.account.widest_spacing().look_ns,
                                   clock_settings.tick_ns}));
}

void close_wait(Thread& thread, std::uint64_t end_ns) {
  measurement::OpenWait& wait = thread.profile.wait();
  if (wait.since_ns == 0) return;
  const auto part = std::ranges::find(clock_settings.metrics, wait.metric) - clock_settings.metrics;
  add_to_timeline(thread, Item{wait.item}, static_cast<TimePart>(part),
                  end_ns - std::min(end_ns, wait.since_ns - process.epoch_ns), end_ns);
  wait.since_ns = 0;
}

}  // namespace sonde::runtime
