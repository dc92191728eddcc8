// The runtime's timelines and readings, on made-up runs, read back as a file's would be.
#include "hpcrun-like/store/timeline.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "hpcrun-like/format/timeline_reader.hpp"
#include "hpcrun-like/store/readings.hpp"

namespace sonde::runtime {
namespace {

using schema::TimePart;
using schema::timeline::Point;
using schema::timeline::Reading;

constexpr std::uint64_t ms = 1'000'000, second = 1000 * ms, day = 86'400 * second;
constexpr std::uint32_t slot_count = 1013;

struct Block {
  measurement::TimelineHeader header{22, slot_count};
  measurement::TimelineSlot slots[slot_count]{};
};

measurement::Timeline read(const Block& block) {
  std::vector<std::uint32_t> node_of(1 << 16);
  std::iota(node_of.begin(), node_of.end(), 0);
  measurement::StoredProcess file;
  measurement::Timeline timeline = read_timeline(std::as_bytes(std::span(&block, 1)), node_of, file);
  EXPECT_EQ(file.process.damage, "");
  return timeline;
}

struct Recording {
  explicit Recording(std::uint64_t seed = 1) { timeline.begin(block.header, seed); }

  // Of the time between `from_ns` and `to_ns`.
  double share(std::uint32_t path, std::uint64_t from_ns, std::uint64_t to_ns) const {
    const auto [cell_ns, points] = read(block);
    const std::uint64_t first = from_ns / cell_ns, last = std::min(to_ns / cell_ns, points.size());
    const auto count = std::ranges::count(std::span(points).subspan(first, last - first), path, &Point::path);
    return static_cast<double>(count) / static_cast<double>(last - first);
  }

  Block block;
  Timeline timeline{};
};

// Each minute has a path of its own, so that a point tells when it was taken.
std::uint32_t path_at(std::uint64_t time_ns) { return 1 + time_ns / (60 * second); }

void expect_true_times(const measurement::Timeline& timeline, std::uint64_t cells_of_doubt) {
  for (std::uint64_t cell = 0; cell < timeline.points.size(); ++cell) {
    if (timeline.points[cell].path() == 0) continue;
    ASSERT_GE(timeline.points[cell].path(), path_at(cell * timeline.cell_ns));
    ASSERT_LE(timeline.points[cell].path(), path_at((cell + cells_of_doubt) * timeline.cell_ns));
  }
}

TEST(Timeline, ADayIsCoveredEvenlyInTheRoomOfASecond) {
  Recording day_long;
  for (std::uint64_t now = 0; now < day; now += 50 * ms)
    day_long.timeline.add_sighting(Item{path_at(now)}, TimePart::cpu, 50 * ms, now + 50 * ms, 200 * ms);
  const measurement::Timeline timeline = read(day_long.block);
  EXPECT_GT(timeline.points.size(), slot_count / 2);
  EXPECT_NEAR(timeline.points.size() * timeline.cell_ns, day, timeline.cell_ns);
  EXPECT_EQ(std::ranges::count(timeline.points, 0U, &Point::path), 0);
  expect_true_times(timeline, 1);
}

TEST(Timeline, AnyMixOfTwoWritesIsTrue) {
  std::mt19937 random(1);
  Recording recording;
  Block written = recording.block;
  for (std::uint64_t now = 0; now < day / 4; now += second) {
    recording.timeline.add_exact(Item{path_at(now)}, TimePart::cpu, now, now + second);
    if (random() % 200 != 0) continue;
    for (std::uint32_t slot = 0; slot < slot_count; ++slot) {
      if (random() % 2 == 0) written.slots[slot] = recording.block.slots[slot];
    }
    expect_true_times(read(written), 2);
    written = recording.block;
  }
}

TEST(Timeline, ThinningKeepsStepWithNoRhythm) {
  for (unsigned shift = 23; shift < 30; ++shift) {
    Recording recording(shift);
    const std::uint64_t half = std::uint64_t{1} << (shift - 1), end = std::uint64_t{1000} << 29;
    for (std::uint64_t now = 0; now < end; now += half)
      recording.timeline.add_exact(now / half % 2 == 0 ? Item{1} : Item{2}, TimePart::cpu, now, now + half);
    EXPECT_NEAR(recording.share(1, 0, end / 4), 0.5, 0.12) << shift;
    EXPECT_NEAR(recording.share(1, 0, end), 0.5, 0.06) << shift;
  }
}

// It works for a tenth of the time, in turns far shorter than a period. A sample comes with each 5 ms of
// work, and looks come at random.
TEST(Timeline, SightingsByTwoClocksCountByTheirWeights) {
  std::mt19937 random(2);
  Recording recording;
  std::uint64_t next_sample = 50 * ms, now = 0;
  while (now < 4 * second) {
    const std::uint64_t gap = 2500'000 + random() % (5 * ms);
    for (now += gap; next_sample < now; next_sample += 50 * ms)
      recording.timeline.add_sighting(Item{1}, TimePart::cpu, 5 * ms, next_sample, 20 * ms);
    if (random() % 10 != 0) recording.timeline.add_sighting(Item{2}, TimePart::pipe, gap, now, 20 * ms);
  }
  EXPECT_NEAR(recording.share(1, 0, now), 0.1, 0.02);
  EXPECT_NEAR(recording.share(2, 0, now), 0.9, 0.03);
}

TEST(Timeline, ALongWaitThatIsToldLateFillsOnlyWhatIsUnknown) {
  Recording recording;
  recording.timeline.add_exact(Item{1}, TimePart::cpu, 0, second);
  recording.timeline.add_exact(Item{3}, TimePart::cpu, 90 * second, 100 * second);
  recording.timeline.add_sighting(Item{2}, TimePart::lock, 94 * second, 95 * second, 20 * ms);
  EXPECT_EQ(recording.share(2, 2 * second, 89 * second), 1);
  EXPECT_EQ(recording.share(3, 91 * second, 99 * second), 1);
  EXPECT_EQ(read(recording.block).points.at(100).part(), TimePart::lock);
}

TEST(Timeline, AWaitThatNeverEndedIsAddedByTheReader) {
  Recording recording;
  recording.timeline.add_exact(Item{1}, TimePart::cpu, 0, 3600 * second);
  measurement::Timeline timeline = read(recording.block);
  add_open_wait(timeline, {2, TimePart::socket}, 3600 * second, day);
  const auto seconds_in = [&](std::uint32_t path) {
    return static_cast<double>(std::ranges::count(timeline.points, path, &Point::path) * timeline.cell_ns) /
           second;
  };
  EXPECT_LE(timeline.points.size(), 2048U);
  EXPECT_NEAR(seconds_in(1), 3600, 150);
  EXPECT_NEAR(seconds_in(2), 82'800, 150);
}

TEST(Readings, ADayKeepsItsFirstAndLastAndIsCoveredEvenly) {
  std::array<Reading, 84> room{};
  Readings readings(room);
  for (std::uint64_t now = second; now <= day; now += 250 * ms) readings.add({.time_ns = now});
  const std::size_t count = room.size() - std::ranges::count(room, 0U, &Reading::time_ns);
  ASSERT_GT(count, room.size() / 2);
  EXPECT_EQ(room.front().time_ns, second);
  EXPECT_EQ(room.at(count - 1).time_ns, day);
  for (std::size_t index = 1; index < count; ++index)
    EXPECT_LT(room.at(index).time_ns - room.at(index - 1).time_ns, day / (room.size() / 2 - 1));
}

}  // namespace
}  // namespace sonde::runtime
