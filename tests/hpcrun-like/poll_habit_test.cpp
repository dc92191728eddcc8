#include "hpcrun-like/plugins/mpi/poll_habit.hpp"

#include <gtest/gtest.h>

namespace sonde::runtime::mpi {
namespace {

constexpr std::uint64_t most_idle_ns = 250;

// A thousand polls of 30 ns.
PollStretch polls_with(std::uint64_t between_ns) { return {1000, 30'000, 1000 * (30 + between_ns)}; }

bool is_work_after(const PollStretch& stretch, int loops, int abandoned) {
  PollHabit habit;
  for (int loop = 0; loop < loops; ++loop) {
    for (int count = 0; count < 8; ++count) habit.add(stretch, most_idle_ns);
    habit.end_loop(loop < abandoned);
  }
  return habit.is_at_work();
}

TEST(PollHabit, ALoopThatGoesOnUntilItFindsSomethingWaits) {
  EXPECT_FALSE(is_work_after(polls_with(20), 20, 0));
  EXPECT_FALSE(is_work_after(polls_with(20), 20, 2));
}

TEST(PollHabit, OneThatIsOftenAbandonedIsAtWork) { EXPECT_TRUE(is_work_after(polls_with(20), 20, 10)); }

TEST(PollHabit, SoIsOneThatDoesMoreThanPollUnlessItYields) {
  PollStretch stretch = polls_with(800);
  EXPECT_TRUE(is_work_after(stretch, 1, 0));
  stretch.yields = true;
  EXPECT_FALSE(is_work_after(stretch, 1, 0));
}

TEST(PollHabit, LosingTheCoreIsNoWork) {
  PollHabit habit;
  habit.add(polls_with(20), most_idle_ns);
  habit.add(polls_with(50'000), most_idle_ns);
  EXPECT_FALSE(habit.is_at_work());

  PollStretch stretch = polls_with(50'000);
  EXPECT_FALSE(stretch.is_tight());
  stretch.off_core_ns = stretch.elapsed_ns - 60'000;
  EXPECT_TRUE(stretch.is_tight());
  EXPECT_FALSE(is_work_after(stretch, 1, 0));
}

}  // namespace
}  // namespace sonde::runtime::mpi
