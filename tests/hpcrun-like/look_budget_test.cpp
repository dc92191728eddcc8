#include "hpcrun-like/time/look_budget.hpp"

#include <gtest/gtest.h>

namespace sonde::runtime {
namespace {

constexpr std::uint64_t us = 1000, ms = 1000 * us, second = 1000 * ms;

// A helper that would like to look every 500 µs.
struct Helper {
  std::uint64_t round(std::uint64_t cost_ns) {
    const std::uint64_t rest_ns = std::max(500 * us, budget.spend(now, cost_ns));
    now += rest_ns;
    return rest_ns;
  }

  double share_for_a_minute(std::uint64_t cost_ns) {
    double used_ns = 0;
    for (const std::uint64_t end = now + 60 * second; now < end; used_ns += cost_ns) round(cost_ns);
    return used_ns / (60 * second);
  }

  LookBudget budget;
  std::uint64_t now = 1000 * second;
};

TEST(LookBudget, KeepsTheHelperToItsShare) {
  for (const std::uint64_t cost_ns : {20 * us, 200 * us, 2 * ms})
    EXPECT_NEAR(Helper().share_for_a_minute(cost_ns), 0.02, 0.001);
  EXPECT_NEAR(Helper().share_for_a_minute(5 * us), 0.01, 0.0001);
}

TEST(LookInterval, GrowsWithTheTimeSinceTheLastWait) {
  const auto after = [](std::uint64_t quiet_ns) { return look_interval_ns(5 * ms, quiet_ns, false); };
  EXPECT_EQ(after(200 * ms), 5 * ms);
  EXPECT_EQ(after(second), 20 * ms);
  EXPECT_EQ(after(10 * second), 100 * ms);
  EXPECT_EQ(after(3600 * second), 200 * ms);
  EXPECT_EQ(look_interval_ns(5 * ms, 3600 * second, true), 20 * ms);
}

TEST(LookBudget, ADearRoundLeavesNoLongGap) {
  Helper helper;
  helper.share_for_a_minute(20 * us);
  EXPECT_LT(helper.round(2 * ms), 10 * ms);
  EXPECT_EQ(helper.round(second), 100 * ms);
}

}  // namespace
}  // namespace sonde::runtime
