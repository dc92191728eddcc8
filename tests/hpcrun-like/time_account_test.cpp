#include <gtest/gtest.h>

#include <map>
#include <random>

#include "hpcrun-like/handler/signal_mask.hpp"
#include "hpcrun-like/helper/write_interval.hpp"
#include "hpcrun-like/time/account.hpp"
#include "hpcrun-like/time/stalls.hpp"

namespace sonde::runtime {
namespace {

constexpr std::uint64_t ms = 1'000'000;
constexpr Item a{1}, b{2}, unseen{99};

// A thread, with what has been paid for it.
class TimeAccountTest : public testing::Test, public Payee {
 protected:
  TimeAccountTest() { begin(); }

  void pay(Item item, TimePart part, std::int64_t ns) override { paid_[{item, part}] += ns; }
  void pay_unseen(TimePart part, std::uint64_t ns) override {
    pay(unseen, part, static_cast<std::int64_t>(ns));
  }

  void begin() {
    now_.cpu_ns = 0;
    account_.begin_thread(now_, {4 * ms, 5 * ms});
    account_.add_run_delay(0);
  }

  void pass(std::uint64_t on_cpu_ns, std::uint64_t off_cpu_ns = 0) {
    now_ = {now_.wall_ns + on_cpu_ns + off_cpu_ns, now_.cpu_ns + on_cpu_ns};
    account_.read(now_);
  }

  void overflow(Item item) { account_.add_overflow(*this, item, now_.wall_ns); }
  void tick(Item item) { account_.add_tick(*this, item, 4 * ms); }

  // So that all later time is the task clock's.
  void start_task_clock() {
    account_.restart_task_clock(5 * ms);
    overflow(Item::lost);
  }

  void look(Item item, TimePart part, std::uint64_t run_delay_ns = 0) {
    account_.sort_time(true);
    account_.add_run_delay(run_delay_ns);
    account_.add_wait(*this, item, part, now_.wall_ns);
  }

  void end() {
    account_.end_thread(*this, now_.wall_ns);
    account_.pay_remainder(*this);
  }

  double paid_ms(Item item, TimePart part = TimePart::cpu) {
    return static_cast<double>(paid_[{item, part}]) / ms;
  }

  Clocks now_{1000 * ms, 0};
  TimeAccount account_{};
  std::map<std::pair<Item, TimePart>, std::int64_t> paid_;
};

TEST_F(TimeAccountTest, TicksShareTheirTimeEvenly) {
  for (const auto& [item, ns] : {std::pair{a, 1 * ms}, {a, 1 * ms}, {b, 7 * ms}}) {
    pass(ns);
    tick(item);
  }
  EXPECT_EQ(paid_ms(a), 6);
  EXPECT_EQ(paid_ms(b), 3);
}

TEST_F(TimeAccountTest, AMissedOverflowGoesToTheTickThatFoundTheKernel) {
  start_task_clock();
  for (int round = 0; round < 100; ++round) {
    pass(7 * ms);
    tick(b);
    pass(3 * ms);
    overflow(a);
  }
  EXPECT_EQ(paid_ms(a), 500);
  EXPECT_NEAR(paid_ms(b), 500, 5);
}

TEST_F(TimeAccountTest, KernelTimeThatNoTickFindsIsNotGivenToUserCode) {
  start_task_clock();
  for (int round = 0; round < 100; ++round) {
    pass(10 * ms);
    overflow(a);
  }
  end();
  EXPECT_EQ(paid_ms(a), 500);
  EXPECT_NEAR(paid_ms(unseen), 500, 5);
}

TEST_F(TimeAccountTest, KernelTimeAwaitsARareTickWhileTheRateIsHigherForAMoment) {
  account_.change_spacing({80 * ms, 80 * ms});
  start_task_clock();
  pass(105 * ms);
  account_.change_spacing({4 * ms, 5 * ms});
  overflow(a);
  account_.add_tick(*this, b, 80 * ms);
  end();
  EXPECT_EQ(paid_ms(unseen), 0);
  EXPECT_GT(paid_ms(b), 90);
}

TEST_F(TimeAccountTest, ALongStayInTheKernelAwaitsItsTickThoughAnOverflowComesFirst) {
  start_task_clock();
  pass(205 * ms);
  overflow(a);
  account_.add_tick(*this, b, 200 * ms);
  end();
  EXPECT_EQ(paid_ms(unseen), 0);
  EXPECT_GT(paid_ms(b), 195);
}

TEST_F(TimeAccountTest, ASkippedOverflowIsNoTimeInTheKernel) {
  start_task_clock();
  account_.skip_overflows(2);
  pass(15 * ms);
  overflow(a);
  EXPECT_EQ(paid_ms(a), 15);
}

TEST_F(TimeAccountTest, ANewPeriodLosesNothing) {
  start_task_clock();
  pass(4 * ms);
  account_.restart_task_clock(6 * ms);
  pass(6 * ms);
  overflow(a);
  EXPECT_EQ(paid_ms(a), 10);
}

TEST_F(TimeAccountTest, TimeTakenOnTrustIsPutRightByTheNextReading) {
  start_task_clock();
  EXPECT_FALSE(account_.read_if_on_time(now_.wall_ns + 7 * ms));
  for (int round = 0; round < 100; ++round) {
    now_ = {now_.wall_ns + 5 * ms, now_.cpu_ns + 4 * ms};  // a hypervisor takes a fifth
    if (round % 4 == 0 || !account_.read_if_on_time(now_.wall_ns)) account_.read(now_);
    overflow(a);
  }
  EXPECT_NEAR(paid_ms(a), 400, 5);
}

TEST_F(TimeAccountTest, ThreadsShorterThanATickAreSampledInTurn) {
  for (int thread = 1; thread <= 400; ++thread) {
    pass(1 * ms);
    if (thread % 4 == 0) tick(thread % 16 == 0 ? a : b);
    account_.end_thread(*this, now_.wall_ns);
    begin();
  }
  EXPECT_EQ(paid_ms(a), 100);
  EXPECT_EQ(paid_ms(b), 300);
}

TEST_F(TimeAccountTest, ATickTakesItsOwnThreadsTimeAndLittleOfAnEarlierOnes) {
  pass(50 * ms);
  account_.end_thread(*this, now_.wall_ns);
  begin();
  pass(30 * ms);
  tick(a);
  end();
  EXPECT_EQ(paid_ms(a), 34);
  EXPECT_EQ(paid_ms(unseen), 46);
}

TEST_F(TimeAccountTest, AYieldTakesOnlyItsOwnWait) {
  pass(4 * ms, 12 * ms);
  account_.add_yield(*this, b, 9 * ms);
  account_.sort_time(false);
  tick(a);
  EXPECT_EQ(paid_ms(a, TimePart::ready), 3);
  EXPECT_EQ(paid_ms(b, TimePart::ready), 9);
}

TEST_F(TimeAccountTest, TimeOffTheCpuWithoutASleepIsReady) {
  pass(4 * ms, 12 * ms);
  ASSERT_TRUE(account_.has_unsorted_time());
  account_.sort_time(false);
  tick(a);
  EXPECT_EQ(paid_ms(a, TimePart::ready), 12);

  // The scheduler's figure has that delay too, and it is not counted again.
  pass(0, 4 * ms);
  look(b, TimePart::lock, 13 * ms);
  EXPECT_EQ(paid_ms(b, TimePart::ready), 1);
  EXPECT_EQ(paid_ms(b, TimePart::lock), 3);
}

TEST_F(TimeAccountTest, EachOfManyWaitsGetsItsOwnTime) {
  constexpr std::uint32_t count = 20;
  for (std::uint32_t wait = 1; wait <= count; ++wait) {
    pass(0, 5 * ms);
    look(Item{wait}, TimePart::file);
    for (int same = 0; same < 19; ++same) account_.continue_wait(now_.wall_ns += 5 * ms);
  }
  pass(0);
  end();
  for (std::uint32_t wait = 1; wait <= count; ++wait)
    EXPECT_NEAR(paid_ms(Item{wait}, TimePart::file), 100, 5);
}

TEST_F(TimeAccountTest, WaitsThatNoLookSawAreUnseen) {
  pass(0, 30 * ms);
  end();
  EXPECT_EQ(paid_ms(unseen, TimePart::other), 30);
}

TEST_F(TimeAccountTest, WhateverHappensThePartsAddUpAndNoneIsNegative) {
  std::mt19937_64 chance(1);
  const std::uint64_t start_ns = now_.wall_ns;
  std::uint64_t delay_ns = 0;
  for (int step = 0; step < 100'000; ++step) {
    pass(chance() % (8 * ms), chance() % 3 == 0 ? chance() % (8 * ms) : 0);
    const Item item{static_cast<std::uint32_t>(1 + chance() % 12)};
    switch (chance() % 8) {
      case 0: account_.restart_task_clock(chance() % 4 == 0 ? 0 : 1 + chance() % (8 * ms)); break;
      case 1: tick(item); break;
      case 2: account_.sort_time(chance() % 2 == 0); break;
      case 3: look(item, TimePart::socket, delay_ns += chance() % ms); break;
      case 4: account_.end_wait(now_.wall_ns); break;
      case 5: account_.skip_overflows(1); break;
      default:
        if (account_.has_task_clock()) overflow(item);
    }
  }
  end();
  std::int64_t cpu_ns = 0, wall_ns = 0;
  for (const auto& [place, ns] : paid_) {
    EXPECT_GE(ns, 0);
    wall_ns += ns;
    cpu_ns += place.second == TimePart::cpu ? ns : 0;
  }
  EXPECT_EQ(cpu_ns, now_.cpu_ns);
  EXPECT_EQ(wall_ns, now_.wall_ns - start_ns);
}

TEST_F(TimeAccountTest, AStallGoesToTheOverflowThatEndsItThoughThePeriodChangesFirst) {
  start_task_clock();
  pass(100 * ms);
  account_.restart_task_clock(4 * ms);
  account_.add_stall(96 * ms);
  overflow(a);
  end();
  EXPECT_GT(paid_ms(a), 97);
  EXPECT_EQ(paid_ms(unseen), 0);
}

TEST(StallDetector, TimeWithoutTicksIsAStallUnlessContextSwitchesCanExplainIt) {
  StallDetector stalls{};
  EXPECT_EQ(stalls.read({7 * ms, 4 * ms, 0}, 4 * ms), 0U);
  EXPECT_FALSE(stalls.is_suspect(12 * ms, 4 * ms));
  EXPECT_TRUE(stalls.is_suspect(33 * ms, 4 * ms));
  EXPECT_EQ(stalls.read({33 * ms, 8 * ms, 1}, 4 * ms), 22 * ms);
  EXPECT_EQ(stalls.read({59 * ms, 12 * ms, 6}, 4 * ms), 0U);    // off its core at five ticks
  EXPECT_EQ(stalls.read({159 * ms, 112 * ms, 6}, 4 * ms), 0U);  // a long system call
}

TEST(WriteInterval, AKillCostsUnderASecondOrHalfAPercent) {
  for (std::uint64_t age_ns = ms; age_ns < 1'000'000'000 * ms; age_ns *= 2) {
    for (const std::uint64_t ranks : {0, 2, 512, 10'000}) {
      const std::uint64_t most_ns = std::max(1000 * ms, age_ns / 200);
      EXPECT_LT(write_interval_ns({age_ns, false, ranks, ranks * ms, 1}), most_ns);
      EXPECT_LT(write_interval_ns({age_ns, true, 10 * ranks, ranks * ms, 1000}), most_ns);
    }
  }
  EXPECT_GT(write_interval_ns({0, false, 10'000, 0, 1}), 3 * write_interval_ns({0, false, 2, 0, 1}));
}

TEST(WriteInterval, NoJobMakesOverTwentyThousandWritesASecond) {
  constexpr double bulk_writes = 100, mean_part_of_interval = 0.85;
  for (const std::uint64_t ranks : {2, 512, 10'000, 100'000}) {
    for (const std::uint64_t writes : {1, 2, 7}) {
      const WritingCircumstances young{0, false, ranks, 0, writes};
      const double each_second = 1e9 * writes / (mean_part_of_interval * write_interval_ns(young)) +
                                 1e9 * bulk_writes / bulk_interval_ns(young);
      EXPECT_LE(ranks * each_second, 20'001) << ranks << " ranks, " << writes << " writes";
    }
  }
}

TEST(SignalMask, TheKernelNeverBlocksTheSignalAndTheProgramSeesWhatItSet) {
  for (const SignalMask mask : {SignalMask{0}, own_mask, stand_in_mask, both_masks | 1, ~SignalMask{0}}) {
    EXPECT_EQ(disguise(mask) & own_mask, 0U);
    EXPECT_EQ(reveal(disguise(mask), mask & both_masks), mask);
  }
  EXPECT_EQ(reveal(0, own_mask), 0U);  // after a jump out of the blocked stretch
}

}  // namespace
}  // namespace sonde::runtime
