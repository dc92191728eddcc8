#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

#include "hpcrun-like/plugins/gpu/clock_offset.hpp"
#include "hpcrun-like/plugins/gpu/idleness.hpp"
#include "hpcrun-like/plugins/gpu/launches.hpp"
#include "hpcrun-like/plugins/gpu/windows.hpp"

namespace sonde::gpu {
namespace {

constexpr std::uint64_t period = 1000;
constexpr Origin nobody{};
constexpr Origin working{1, 1};
constexpr Origin waiting{1, 2};
constexpr Origin other_thread{2, 1};

class Blame : public testing::Test {
 protected:
  void sample(Origin origin, std::uint64_t from, std::uint64_t to) {
    for (std::uint64_t time = from + period / 2; time < to; time += period)
      host.samples.push_back({time, period, origin});
  }

  void settle(const std::vector<Interval>& gaps, std::uint64_t horizon) {
    blame.add(gaps, horizon, host);
    blame.flush();
  }

  using Charges = std::map<Origin, std::uint64_t>;
  Charges charges;
  HostActivity host;
  IdleBlame blame{period, [this](Origin origin, std::uint64_t ns) { charges[origin] += ns; }};
};

TEST_F(Blame, TimedCallsGetExactlyTheirOverlapWithTheGaps) {
  host.calls = {{{50, 130}, waiting}, {{130, 400}, working}};
  settle({{100, 200}, {300, 350}}, 1000);
  EXPECT_EQ(charges, (Charges{{waiting, 30}, {working, 120}}));
}

TEST_F(Blame, ALongGapGoesToItsOwnSamples) {
  sample(waiting, 0, 20'000);
  sample(working, 20'000, 50'000);
  settle({{20'000, 50'300}}, 60'000);
  EXPECT_EQ(charges, (Charges{{working, 30'300}}));
}

TEST_F(Blame, RunningCodeIsNotBlamedForASleep) {
  sample(working, 0, 30'000);
  settle({{0, 100'000}}, 200'000);
  EXPECT_EQ(charges, (Charges{{nobody, 70'000}, {working, 30'000}}));
}

TEST_F(Blame, AGapThatSpansTwoHorizonsIsOne) {
  blame.add(std::vector<Interval>{{0, 10'000}}, 10'000, host);
  host.samples = {{19'000, 19'000, working}};
  settle({{10'000, 20'000}}, 30'000);
  EXPECT_EQ(charges, (Charges{{working, 20'000}}));
}

TEST_F(Blame, ThreadsShareTheTimeThatBothClaim) {
  host.calls = {{{0, 10'000}, waiting}};
  sample(other_thread, 0, 10'000);
  settle({{0, 10'000}}, 20'000);
  EXPECT_EQ(charges, (Charges{{waiting, 5000}, {other_thread, 5000}}));
}

// The host works while the device idles and spins while it is busy, many times in each period.
TEST_F(Blame, GapsFarShorterThanThePeriodGoToTheCodeThatRunsInThem) {
  std::mt19937_64 random(1);
  std::uint64_t now = 0, idle = 0, next_sample = period;
  for (int window = 0; window < 500; ++window) {
    std::vector<Interval> gaps;
    host = {};
    for (int step = 0; step < 200; ++step) {
      const Interval gap{now, now + 20 + random() % 60};
      now = gap.end_ns + 20 + random() % 60;
      idle += gaps.emplace_back(gap).length();
      for (; next_sample < now; next_sample += period)
        host.samples.push_back({next_sample, period, next_sample < gap.end_ns ? working : waiting});
    }
    blame.add(gaps, now, host);
  }
  blame.flush();
  EXPECT_EQ(charges[waiting], 0U);
  EXPECT_GT(charges[working], idle / 100 * 99);
  EXPECT_EQ(charges[working] + charges[nobody], idle);
}

TEST(Launches, TheHorizonIsTheOldestCallThatAwaitsItsReport) {
  Launches launches;
  launches.add(1, {working, 300, Expect::one});
  launches.add(2, {other_thread, 100, Expect::one});
  launches.add(3, {waiting, 50, Expect::none});
  EXPECT_EQ(launches.advance(1000), 100U);
  EXPECT_EQ(launches.report(1)->origin, working);
  EXPECT_EQ(launches.advance(1000), 100U);
  launches.cancel(2);
  EXPECT_EQ(launches.advance(1000), 1000U);
  EXPECT_EQ(launches.report(4), nullptr);
}

TEST(Launches, ANestedCallStandsForTheOuterOne) {
  Launches launches;
  launches.add(1, {.origin = working, .time_ns = 10, .expect = Expect::one, .is_blocking = true});
  launches.add(2, {.time_ns = 11, .outer = 1});
  EXPECT_TRUE(launches.report(2)->is_blocking);
  EXPECT_FALSE(launches.is_awaiting());
}

TEST(Launches, AGraphIsAwaitedUntilAnotherCallIsReported) {
  Launches launches;
  launches.add(1, {working, 10, Expect::several});
  launches.add(2, {working, 20, Expect::one});
  launches.report(1);
  EXPECT_EQ(launches.advance(100), 10U);
  launches.report(2);
  EXPECT_EQ(launches.advance(100), 100U);
}

TEST(Launches, MemoryIsBoundedAndAStragglerIsStillRecognised) {
  Launches launches;
  launches.add(1, {waiting, 1, Expect::one});
  launches.stop_awaiting(2);
  for (std::uint64_t number = 2; number < 100'000; ++number) {
    launches.add(number, {working, number, Expect::one});
    launches.report(number);
    if (number % 1000 == 0) launches.advance(number);
  }
  EXPECT_LT(launches.size(), Launches::kept_past_horizon + 2000);
  EXPECT_EQ(launches.find(2), nullptr);
  EXPECT_EQ(launches.report(1)->origin, waiting);
}

TEST(ClockOffset, QuickCallsSharpenItAndItFollowsDrift) {
  for (const std::uint64_t device_epoch : {std::uint64_t{5}, std::uint64_t{1} << 62}) {
    ClockOffset clock;
    const auto device_time = [&](std::uint64_t host_ns) { return device_epoch + host_ns + host_ns / 10'000; };
    clock.observe(device_time(900'000), {1000, 1'000'000});
    for (std::uint64_t now = 2'000'000; now < 1'000'000'000; now += 1'000'000) {
      clock.observe(device_time(now), {now - 500, now + 500});
      clock.observe(device_time(now + 1000), {now + 600, now + 800'000});
      ASSERT_NEAR(clock.to_host(device_time(now)), now, 600);
    }
  }
}

// A device that has a call in each millisecond, with so many parts.
struct Recorded {
  static constexpr std::uint64_t start_ns = 1'700'000'000'000'000'000, step_ns = 1'000'000;

  Recorded(std::uint64_t steps, std::size_t parts_of_call) {
    Windows windows(row, [&] { return &parts.emplace_back(); }, [&] { return &instants.emplace_back(); });
    for (std::uint64_t time = start_ns; time < start_ns + steps * step_ns; time += step_ns) {
      for (const std::uint64_t instant : windows.instants_in({time, time + step_ns}))
        windows.add(InstantRow{1, instant});
      windows.add(std::vector(parts_of_call, PartRow{.entry_ns = time + 1, .exit_ns = time + 1}));
    }
  }

  std::set<std::uint64_t> calls() const {
    std::set<std::uint64_t> times;
    for (const PartRow& part : parts) times.insert(part.exit_ns);
    times.erase(0);
    return times;
  }

  WindowsRow row{.since_ns = start_ns};
  std::deque<PartRow> parts;
  std::deque<InstantRow> instants;
};

TEST(Windows, AShortRunIsKeptWhole) {
  const Recorded recorded(1000, 2);
  EXPECT_EQ(recorded.calls().size(), 1000);
  EXPECT_EQ(recorded.row.window_bits, 0);
  EXPECT_NEAR(static_cast<double>(recorded.instants.size() << recorded.row.instant_bits), 1e9, 1e6);
}

TEST(Windows, ALongRunIsBoundedAndCoveredAndRanksKeepTheSameCalls) {
  constexpr std::uint64_t steps = 200'000;
  const Recorded light(steps, 1), heavy(steps, 4);
  EXPECT_LE(std::max(heavy.parts.size(), heavy.instants.size()), Windows::most_rows);
  const std::set<std::uint64_t> calls = heavy.calls();
  EXPECT_GT(4 * calls.size(), Windows::most_rows / 3);
  EXPECT_TRUE(std::ranges::includes(light.calls(), calls));
  EXPECT_GT(*calls.rbegin() - *calls.begin(), steps * Recorded::step_ns * 3 / 4);
  // The instants stand for as much time as the calls do.
  const auto instants = std::ranges::count_if(heavy.instants, &InstantRow::time_ns);
  EXPECT_NEAR(static_cast<double>(instants << heavy.row.instant_bits) /
                  static_cast<double>(calls.size() * Recorded::step_ns),
              1, 0.05);
}

}  // namespace
}  // namespace sonde::gpu
