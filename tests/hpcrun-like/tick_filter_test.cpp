#include "hpcrun-like/handler/tick_filter.hpp"

#include <gtest/gtest.h>

#include <string>

namespace sonde::runtime {
namespace {

constexpr std::uint64_t tick_ns = 1'000'000;

// A letter for each signal: u and k for a tick in user code and in the kernel, a digit for a call that spans
// so many ticks, and 0 for a signal whose tick was seen already. Those that are not due come back as dots.
std::string filtered(std::string_view signals, std::uint64_t every, std::uint64_t chance = 0) {
  TickFilter filter;
  TickFilter::Reading now{};
  std::string verdicts;
  for (const char signal : signals) {
    now.all_ns += tick_ns * (signal > '9' ? 1 : signal - '0');
    now.user_ns += signal == 'u' ? tick_ns : 0;
    const TickFilter::Verdict verdict = filter.judge(now, tick_ns, every * tick_ns, chance);
    verdicts += !verdict.is_due ? '.' : verdict.may_be_in_kernel ? 'k' : 'u';
  }
  return verdicts;
}

TEST(TickFilter, TellsWhereEachTickWas) { EXPECT_EQ(filtered("ukku3u0u", 1), "ukkuku.u"); }

TEST(TickFilter, JudgesATickByItselfAndNotByThoseThatItSkipped) {
  EXPECT_EQ(filtered("ukkuuukkku", 3), "u..u..k..u");
}

TEST(TickFilter, AnyOfTheFirstTicksMayBeDue) {
  EXPECT_EQ(filtered("uuuuuu", 3, 1), ".u..u.");
  EXPECT_EQ(filtered("uuuuuu", 3, 5), "..u..u");
}

TEST(TickFilter, ALongCallIsOneSightingAndKeepsTheRhythm) { EXPECT_EQ(filtered("u7uuuuu", 3), "uk.u..u"); }

}  // namespace
}  // namespace sonde::runtime
