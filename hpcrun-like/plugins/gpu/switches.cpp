#include "hpcrun-like/plugins/gpu/switches.hpp"

#include <algorithm>

namespace sonde::gpu {

bool Switches::push(bool is_on, std::uint64_t now_ns) {
  const std::uint64_t number = written_++;
  ring_[number % capacity] = 2 * now_ns + (is_on ? 1 : 0);
  return number % (capacity / 4) == capacity / 4 - 1;
}

// If the ring has run over, the oldest are lost, and the state that was last read holds for their time.
void Switches::drain() {
  constexpr std::uint64_t never = ~std::uint64_t{0};
  const std::uint64_t end = written_;
  for (read_ = std::max(read_, end - std::min(end, capacity)); read_ < end; ++read_) {
    const std::uint64_t word = ring_[read_ % capacity].exchange(0);
    if (word == 0) return;
    const bool is_on = word % 2 != 0;
    const bool is_open = !measured_.empty() && measured_.back().end_ns == never;
    if (is_on && !is_open)
      measured_.push_back({std::max(word / 2, measured_.empty() ? 0 : measured_.back().end_ns), never});
    if (is_open && !is_on) measured_.back().end_ns = std::max(word / 2, measured_.back().start_ns);
  }
}

bool Switches::was_on(std::uint64_t time_ns) const {
  const auto stretch = std::ranges::upper_bound(measured_, time_ns, {}, &Interval::end_ns);
  return stretch != measured_.end() && stretch->start_ns <= time_ns;
}

std::vector<Interval> Switches::measured_until(std::uint64_t time_ns) const {
  std::vector<Interval> stretches;
  for (const Interval& stretch : measured_) {
    if (stretch.start_ns < time_ns)
      stretches.push_back({stretch.start_ns, std::min(stretch.end_ns, time_ns)});
  }
  return stretches;
}

void Switches::forget_until(std::uint64_t time_ns) {
  while (!measured_.empty() && measured_.front().end_ns <= time_ns) measured_.pop_front();
}

}  // namespace sonde::gpu
