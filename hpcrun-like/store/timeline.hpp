// Writing a timeline: format/timeline_layout.hpp explains its cells and slots. It reads no clock, and times
// count from the process's start. All-zero memory is a timeline with no room.
#pragma once

#include "hpcrun-like/format/timeline_layout.hpp"
#include "hpcrun-like/store/item.hpp"

namespace sonde::runtime {

class Timeline {
 public:
  // The header's slots follow it, and are zero. Timelines with different seeds choose different instants.
  void begin(measurement::TimelineHeader& header, std::uint64_t seed);
  bool has_room() const { return slots_ != nullptr; }

  // The thread was here for all of this time. What is known of an instant already stays.
  void add_exact(Item item, schema::TimePart part, std::uint64_t from_ns, std::uint64_t to_ns);

  // A sighting stands for its weight, which is not the time since the last one: a thread that alternates
  // between work and waits is sighted by two clocks. So sightings are laid end to end, as long as that leaves
  // each within `slack_ns` of the time at which it really ended.
  void add_sighting(Item item, schema::TimePart part, std::uint64_t weight_ns, std::uint64_t end_ns,
                    std::uint64_t slack_ns);

 private:
  void thin_out();
  std::uint64_t chance(std::uint64_t cell) const;

  measurement::TimelineSlot* slots_;
  measurement::TimelineCells cells_;
  std::uint32_t shift_;  // of the present level
  std::uint64_t seed_;
  std::uint64_t laid_until_ns_;
};

}  // namespace sonde::runtime
