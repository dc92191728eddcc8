#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "hpcrun-like/handler/skid.hpp"
#include "hpcrun-like/sources/counter_account.hpp"

namespace sonde::runtime {
namespace {

// Writes as the kernel does, into a ring that is small enough to wrap.
class Kernel {
 public:
  void write(std::uint32_t type, std::initializer_list<std::uint64_t> words,
             std::uint16_t mode = PERF_RECORD_MISC_USER) {
    const auto size = static_cast<std::uint16_t>(8 * (words.size() + 1));
    put(std::bit_cast<std::uint64_t>(perf_event_header{type, mode, size}));
    for (const std::uint64_t word : words) put(word);
  }
  void overflow(std::uint64_t count, std::uint64_t enabled, std::uint64_t running) {
    write(PERF_RECORD_SAMPLE, {count, enabled, running});
  }
  CounterProgress signal(Scaling scaling = Scaling::by_time, bool is_precise = false) {
    return account.take_records(ring_, std::exchange(tail_, head_), head_, is_precise, scaling);
  }

  CounterAccount account{};

 private:
  void put(std::uint64_t word) {
    ring_.at(head_ / 8 % ring_.size()) = word;
    head_ += 8;
  }

  std::array<std::uint64_t, 14> ring_{};
  std::uint64_t head_ = 0, tail_ = 0;
};

TEST(CounterAccount, LostRecordsAndWrappingLoseNoCounts) {
  Kernel kernel;
  for (std::uint64_t round = 1; round <= 20; ++round) {
    kernel.write(PERF_RECORD_LOST, {7, 2});
    kernel.overflow(300 * round, round, round);
    EXPECT_EQ(kernel.signal().count, 300U);
  }
  EXPECT_EQ(kernel.signal().count, 0U);
}

TEST(CounterAccount, TimeOnTheOtherKindOfCoreIsNoMultiplexing) {
  Kernel alike, hybrid;
  alike.overflow(100, 40, 10);
  hybrid.overflow(100, 40, 10);
  const CounterProgress scaled = alike.signal(), plain = hybrid.signal(Scaling::none);
  EXPECT_EQ(std::pair(scaled.count, scaled.multiplexed), std::pair(400UL, true));
  EXPECT_EQ(std::pair(plain.count, plain.multiplexed), std::pair(100UL, false));
}

TEST(CounterAccount, ThrottlingIsReported) {
  Kernel kernel;
  kernel.overflow(100, 1, 1);
  EXPECT_FALSE(kernel.signal().throttled);
  kernel.write(PERF_RECORD_THROTTLE, {1, 2, 3});
  kernel.overflow(200, 2, 2);
  const CounterProgress progress = kernel.signal();
  EXPECT_EQ(std::pair(progress.count, progress.throttled), std::pair(100UL, true));
}

TEST(CounterAccount, AnOverflowThatSondeCausedWeighsNothing) {
  Kernel kernel;
  kernel.account.leave_out(25);  // two overflows and a half
  kernel.overflow(20, 1, 1);
  EXPECT_EQ(kernel.signal().count, 0U);
  kernel.overflow(30, 2, 2);
  EXPECT_EQ(kernel.signal().count, 5U);
  EXPECT_EQ(kernel.account.advance_to({37, 3, 3}, Scaling::by_time).count, 7U);
}

TEST(CounterAccount, APreciseSampleHasItsAddressFirst) {
  Kernel kernel;
  kernel.write(PERF_RECORD_SAMPLE, {0x1234, 50, 1, 1});
  const CounterProgress progress = kernel.signal(Scaling::by_time, true);
  EXPECT_EQ(std::pair(progress.count, progress.exact_address), std::pair(50UL, 0x1234UL));
  kernel.write(PERF_RECORD_SAMPLE, {~0UL, 60, 2, 2}, PERF_RECORD_MISC_KERNEL);
  EXPECT_EQ(kernel.signal(Scaling::by_time, true).exact_address, 0U);
}

TEST(CounterAccount, ARegisterCountsUpFromMinusThePeriod) {
  EXPECT_EQ(count_from_register(5000, (1ULL << 48) - 300, 48), 4700U);
  EXPECT_EQ(count_from_register(5000, 12, 48), 5012U);
}

TEST(CounterAccount, StarvationIsToldFromSharing) {
  constexpr std::uint64_t second = 1'000'000'000;
  using Finals = std::vector<CounterReading>;
  EXPECT_TRUE(was_starved(Finals{{0, second, 0}}, Scaling::by_time));
  EXPECT_FALSE(was_starved(Finals{{0, 1000, 0}}, Scaling::by_time));
  EXPECT_FALSE(was_starved(Finals{{9, second, second / 9}}, Scaling::by_time));
  EXPECT_FALSE(was_starved(Finals{{0, second, 0}, {9, second, second}}, Scaling::none));
  EXPECT_TRUE(was_starved(Finals{{9, second, second / 4}, {9, second, second / 4}}, Scaling::none));
}

using Addresses = std::vector<std::uint64_t>;

// Each function has a hundred addresses.
Addresses corrected(const Addresses& interrupted, std::uint64_t exact) {
  const auto frame_at = [](std::uint64_t address) {
    return unwind::Frame{.address = address, .function = static_cast<std::uint32_t>(address / 100)};
  };
  const auto path = std::make_unique<unwind::Path>();
  for (const std::uint64_t address : interrupted) path->append(frame_at(address), false);
  correct_skid(*path, frame_at(exact));
  Addresses result;
  for (const unwind::Frame& frame : std::span(path->frames, path->size)) result.push_back(frame.address);
  return result;
}

TEST(Skid, WithinAFunction) { EXPECT_EQ(corrected({150, 250}, 140), (Addresses{140, 250})); }
TEST(Skid, IntoACall) { EXPECT_EQ(corrected({101, 250, 350}, 240), (Addresses{240, 350})); }
TEST(Skid, PastAReturn) { EXPECT_EQ(corrected({250, 350}, 199), (Addresses{199, 250, 350})); }

}  // namespace
}  // namespace sonde::runtime
