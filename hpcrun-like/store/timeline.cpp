#include "hpcrun-like/store/timeline.hpp"

#include <algorithm>

namespace sonde::runtime {

using measurement::TimelineSlot;

namespace {

// The helper may be copying it.
void store_slot(TimelineSlot& slot, TimelineSlot value) { __atomic_store(&slot, &value, __ATOMIC_RELAXED); }

}  // namespace

void Timeline::begin(measurement::TimelineHeader& header, std::uint64_t seed) {
  slots_ = reinterpret_cast<TimelineSlot*>(&header + 1);
  cells_ = {header.slot_count, 0};
  shift_ = header.first_shift;
  seed_ = seed;
}

std::uint64_t Timeline::chance(std::uint64_t cell) const {
  std::uint64_t bits = (seed_ + (cell << 5 | cells_.level)) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

// The first slot of each pair lives on. It takes the second's content half of the time, so that no rhythm of
// the program's can keep step with the cells.
void Timeline::thin_out() {
  for (std::uint64_t cell = 0; cell + 1 < cells_.count; cell += 2) {
    if (chance(cell) >> 63 == 0) continue;
    TimelineSlot second = slots_[cells_.slot_of(cell + 1)];
    second.item = cells_.owns(cell + 1, second) ? second.item : 0;
    second.level = cells_.level;
    store_slot(slots_[cells_.slot_of(cell)], second);
  }
  ++cells_.level;
  ++shift_;
}

void Timeline::add_exact(Item item, schema::TimePart part, std::uint64_t from_ns, std::uint64_t to_ns) {
  const auto number = static_cast<std::uint32_t>(item);
  if (!has_room() || from_ns >= to_ns || number >= measurement::most_timeline_items) return;
  while ((to_ns - 1) >> shift_ >= cells_.count) {
    if (cells_.level + 1 == measurement::most_timeline_levels) return;
    thin_out();
  }
  for (std::uint64_t cell = from_ns >> shift_; cell << shift_ < to_ns; ++cell) {
    const std::uint64_t instant_ns = cell << shift_ | (chance(cell) & ((std::uint64_t{1} << shift_) - 1));
    if (instant_ns < from_ns || instant_ns >= to_ns) continue;
    TimelineSlot& slot = slots_[cells_.slot_of(cell)];
    if (!cells_.owns(cell, slot)) store_slot(slot, {number, static_cast<std::uint32_t>(part), cells_.level});
  }
}

void Timeline::add_sighting(Item item, schema::TimePart part, std::uint64_t weight_ns, std::uint64_t end_ns,
                            std::uint64_t slack_ns) {
  const std::uint64_t to_ns =
      std::clamp(laid_until_ns_ + weight_ns, end_ns - std::min(end_ns, slack_ns), end_ns + slack_ns);
  add_exact(item, part, to_ns - std::min(to_ns, weight_ns), to_ns);
  laid_until_ns_ = to_ns;
}

}  // namespace sonde::runtime
