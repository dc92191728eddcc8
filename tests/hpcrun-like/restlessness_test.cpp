#include "hpcrun-like/time/restlessness.hpp"

#include <gtest/gtest.h>

namespace sonde::runtime {
namespace {

using Step = Restlessness::Step;

constexpr std::uint64_t millisecond = 1'000'000, boot_to_start = 3'600'000 * millisecond;
constexpr Restlessness::Sampling with_task_clock{true, 5 * millisecond, 4 * millisecond};
constexpr Restlessness::Sampling by_ticks{false, 5 * millisecond, 4 * millisecond};

// After its first count, at the start, of 1,000 turns.
Restlessness counted_once() {
  Restlessness thread{};
  EXPECT_EQ(thread.count_turns(boot_to_start, 1000, true), Step::none);
  return thread;
}

TEST(Restlessness, BeginsAtTenThousandTurnsASecond) {
  EXPECT_EQ(counted_once().count_turns(boot_to_start + 50 * millisecond, 1499, true), Step::none);
  EXPECT_EQ(counted_once().count_turns(boot_to_start + 50 * millisecond, 1500, true), Step::stop_task_clock);
  EXPECT_EQ(counted_once().count_turns(boot_to_start + 500 * millisecond, 1500, true), Step::none);
}

TEST(Restlessness, GivesTheTaskClockBackOnceWhenItEnds) {
  Restlessness thread = counted_once();
  EXPECT_EQ(thread.count_turns(boot_to_start + 50 * millisecond, 3000, true), Step::stop_task_clock);
  EXPECT_TRUE(thread.is_due(boot_to_start + 100 * millisecond, by_ticks));
  EXPECT_EQ(thread.count_turns(boot_to_start + 100 * millisecond, 5000, false), Step::none);
  EXPECT_TRUE(thread.is_due(boot_to_start + 150 * millisecond, by_ticks));
  EXPECT_EQ(thread.count_turns(boot_to_start + 150 * millisecond, 5010, false), Step::allow_task_clock);
  EXPECT_FALSE(thread.is_due(boot_to_start + 200 * millisecond, by_ticks));
  EXPECT_EQ(thread.count_turns(boot_to_start + 200 * millisecond, 5020, true), Step::none);
}

TEST(Restlessness, IsJudgedOverWholeStretchesAndOnlyWhereTicksWouldDo) {
  const Restlessness thread = counted_once();
  const std::uint64_t due = boot_to_start + 50 * millisecond;
  EXPECT_TRUE(thread.is_due(due, with_task_clock));
  EXPECT_FALSE(thread.is_due(due - 1, with_task_clock));
  EXPECT_FALSE(thread.is_due(due, by_ticks));
  EXPECT_FALSE(thread.is_due(due, {true, millisecond, 4 * millisecond}));
}

TEST(Restlessness, IsNotInferredFromACountThatCannotBeRead) {
  EXPECT_EQ(counted_once().count_turns(boot_to_start + 50 * millisecond, 0, true), Step::none);
}

}  // namespace
}  // namespace sonde::runtime
