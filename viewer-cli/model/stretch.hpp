#pragma once

#include <algorithm>
#include <limits>

namespace sonde::viewer {

// A stretch of a run's time, in seconds since the run began. By default it is all of it.
struct Stretch {
  double from = 0;
  double to = std::numeric_limits<double>::infinity();

  double length() const { return to - from; }
  bool is_everything() const { return *this == Stretch(); }
  // Its length is 0 or less if the two do not meet.
  Stretch within(Stretch other) const { return {std::max(from, other.from), std::min(to, other.to)}; }
  bool operator==(const Stretch&) const = default;
};

}  // namespace sonde::viewer
