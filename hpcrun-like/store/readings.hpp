// A process's readings in a fixed room: the last one of each cell of time. Cells double when the room is
// full. Each reading tells its own time, so they are valid whatever part of them has been written.
#pragma once

#include <algorithm>
#include <span>

#include "common/schema/timeline.hpp"

namespace sonde::runtime {

class Readings {
 public:
  using Reading = schema::timeline::Reading;

  Readings() = default;
  // The room is zero.
  explicit Readings(std::span<Reading> room) : room_(room) {}

  void add(const Reading& reading) {
    while (!keep(reading)) {
      ++shift_;
      const std::size_t old_count = count_;
      count_ = 1;
      for (const Reading& old : room_.subspan(1, old_count - 1)) keep(old);
      std::fill(room_.begin() + static_cast<std::ptrdiff_t>(count_), room_.end(), Reading());
    }
  }

 private:
  std::uint64_t cell_of(const Reading& reading) const {
    return (reading.time_ns - room_[0].time_ns) >> shift_;
  }

  // The very first one stays. False if there is no room.
  bool keep(const Reading& reading) {
    const bool replaces = count_ > 1 && cell_of(room_[count_ - 1]) == cell_of(reading);
    if (!replaces && count_ == room_.size()) return false;
    room_[replaces ? count_ - 1 : count_++] = reading;
    return true;
  }

  std::span<Reading> room_;
  std::size_t count_ = 0;
  unsigned shift_ = 20;
};

}  // namespace sonde::runtime
