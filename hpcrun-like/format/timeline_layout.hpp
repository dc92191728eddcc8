// A thread's timeline in the measurement file: one block that never grows. The runtime includes this header.
//
// Time is cut into equal cells, and each cell has one slot, which says where the thread was at a random
// instant of it. When the cells run out, the level rises: cells become twice as long, and of each pair of
// slots one is free again. So a run of any length has between half of the slots and all, evenly spread.
//
// No slot moves, and each tells its own time, so the block is valid whatever part of it has been written.
// Count time in cells of level 0. The cell that starts at time t has slot t modulo the number of slots, which
// is odd. With 5 slots, level 0 has the times 0 1 2 3 4. Level 1 has 0 2 4 6 8, and puts 6 and 8 where 1 and
// 3 were. A slot holds the level at which it was written, and one of an earlier level is still in use only if
// that level had reached its time.
#pragma once

#include <cstdint>

#include "common/schema/time.hpp"

namespace sonde::measurement {

// The slots follow it. Cells count from the process's start.
struct TimelineHeader {
  std::uint32_t first_shift;  // a cell of level 0 lasts 2 to this power, in nanoseconds
  std::uint32_t slot_count;
};

// All zero if nothing has been written.
struct TimelineSlot {
  std::uint32_t item : 23;
  std::uint32_t part : 4;  // a schema::TimePart
  std::uint32_t level : 5;
};
static_assert(sizeof(TimelineSlot) == 4);

inline constexpr std::uint32_t most_timeline_items = 1 << 23;
inline constexpr std::uint32_t most_timeline_levels = 1 << 5;

// The cells of one level.
struct TimelineCells {
  std::uint32_t count;
  std::uint32_t level;

  constexpr std::uint32_t slot_of(std::uint64_t cell) const { return (cell << level) % count; }
  // Whether what lies in the cell's slot is the cell's.
  constexpr bool owns(std::uint64_t cell, TimelineSlot slot) const {
    return slot.item != 0 && slot.level <= level && cell << (level - slot.level) < count;
  }
};

}  // namespace sonde::measurement
