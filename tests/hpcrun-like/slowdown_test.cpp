#include "hpcrun-like/time/slowdown.hpp"

#include <gtest/gtest.h>

namespace sonde::runtime {
namespace {

constexpr std::uint64_t ms = 1'000'000, second = 1000 * ms, hour = 3600 * second;
constexpr std::uint64_t period = 5 * ms, samples = 4000;

Slowdown after(std::uint64_t ns, Windows windows = {}) {
  return slowdown_at(ns, ns, windows, period, samples);
}

TEST(Slowdown, HalvesTheRateFourTimes) {
  EXPECT_EQ(after(19 * second), Slowdown{1});
  EXPECT_EQ(after(20 * second), Slowdown{2});
  EXPECT_EQ(after(39 * second), Slowdown{2});
  EXPECT_EQ(after(40 * second), Slowdown{4});
  EXPECT_EQ(after(159 * second), Slowdown{8});
  EXPECT_EQ(after(160 * second), Slowdown{16});
  EXPECT_EQ(after(1'000'000 * second), Slowdown{16});
}

TEST(Slowdown, LeavesShortWindowsTheirSamples) {
  EXPECT_EQ(after(hour, {1 * second, hour, hour + 8 * ms}).factor, 1U);
  EXPECT_EQ(after(hour, {2 * second, hour, hour + 8 * ms}).factor, 2U);
  EXPECT_EQ(after(hour, {4 * second, hour, hour + 8 * ms}).factor, 4U);
  EXPECT_EQ(after(hour, {16 * second, hour, hour + 8 * ms}), Slowdown{16});
}

TEST(Slowdown, RaisesTheRateFromJustBeforeAWindowToItsEnd) {
  constexpr Windows windows{second, hour, hour + 8 * ms};
  EXPECT_EQ(after(hour - second, windows), (Slowdown{16, hour - 10 * ms}));
  EXPECT_EQ(after(hour - 10 * ms, windows), (Slowdown{1, hour + 8 * ms}));
  EXPECT_EQ(after(hour + 8 * ms, windows), Slowdown{16});
}

TEST(Slowdown, KeepsARateThatWasAskedFor) { EXPECT_EQ(slowdown_at(hour, hour, {}, period, 0), Slowdown{1}); }

}  // namespace
}  // namespace sonde::runtime
