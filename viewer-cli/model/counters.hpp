#pragma once

// What the processor's counters say of a part of the tree, in a run that has them.

#include <array>
#include <optional>
#include <string>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// The shares of the core's issue slots, which add up to 1.
struct TopDown {
  double retiring = 0, bad_speculation = 0, front_end = 0, back_end = 0;
};

struct CounterReading {
  std::optional<double> instructions_a_cycle;
  std::optional<double> misses_a_thousand;  // of the last cache, in a thousand instructions
  std::optional<TopDown> top_down;

  // Nothing if the counters do not settle it.
  std::optional<bool> waits_for_memory() const;
  // " Counters: 0.31 instructions a cycle, ...", or empty.
  std::string text() const;
};

CounterReading read_counters(const Analysis& analysis, const Extent& extent);

}  // namespace sonde::viewer
