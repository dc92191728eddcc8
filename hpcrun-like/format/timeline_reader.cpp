#include "hpcrun-like/format/timeline_reader.hpp"

#include <bit>

#include "hpcrun-like/format/timeline_layout.hpp"

namespace sonde::measurement {
namespace {

using schema::timeline::MemoryLimit;
using schema::timeline::Point;
using schema::timeline::Reading;

constexpr std::uint32_t most_cell_shift = 48;  // three days, so that no time overflows
constexpr std::size_t most_slots = 1 << 14;

}  // namespace

Timeline read_timeline(Bytes stored, std::span<const std::uint32_t> node_of, StoredProcess& file) {
  if (stored.empty()) return {};
  const auto header = load<TimelineHeader>(stored);
  const bool is_whole = header.slot_count % 2 == 1 && header.slot_count <= most_slots &&
                        stored.size() >= sizeof header + header.slot_count * sizeof(TimelineSlot);
  std::vector<TimelineSlot> slots(is_whole ? header.slot_count : 0);
  if (is_whole) std::memcpy(slots.data(), stored.data() + sizeof header, std::span(slots).size_bytes());
  TimelineCells cells{header.slot_count, 0};
  for (const TimelineSlot slot : slots) cells.level = std::max<std::uint32_t>(cells.level, slot.level);
  if (!is_whole || std::uint64_t{header.first_shift} + cells.level > most_cell_shift) {
    file.damaged("a timeline is damaged");
    return {};
  }

  Timeline timeline{std::uint64_t{1} << (header.first_shift + cells.level), std::vector<Point>(slots.size())};
  const std::uint32_t step = cells.slot_of(1);
  std::size_t used = 0;
  for (std::uint32_t cell = 0, place = 0; cell < cells.count; ++cell) {
    const TimelineSlot slot = slots[place];
    place += place + step < cells.count ? step : step - cells.count;
    // A slot can reach the file before its item does.
    if (!cells.owns(cell, slot) || slot.item >= node_of.size()) continue;
    timeline.points[cell] = Point(node_of[slot.item], static_cast<schema::TimePart>(slot.part));
    used = cell + 1;
  }
  timeline.points.resize(used);
  return timeline;
}

void add_open_wait(Timeline& timeline, Point point, std::uint64_t from_ns, std::uint64_t to_ns) {
  constexpr std::uint64_t usual_cell_ns = 1 << 22;
  constexpr std::size_t usual_points = 1024;
  std::vector<Point>& points = timeline.points;
  if (timeline.cell_ns == 0) timeline.cell_ns = usual_cell_ns;
  const std::size_t most_points = std::max(points.size(), usual_points) * 2;
  for (; to_ns / timeline.cell_ns >= most_points; timeline.cell_ns *= 2) {
    // The parity of a cell's bits has no period.
    for (std::size_t cell = 0; 2 * cell + 1 < points.size(); ++cell)
      points[cell] = points[2 * cell + std::popcount(cell) % 2];
    points.resize(points.size() / 2);
  }
  const auto nearest_cell = [&](std::uint64_t ns) { return (ns / (timeline.cell_ns / 2 + 1) + 1) / 2; };
  points.resize(std::max(points.size(), nearest_cell(to_ns)));
  for (std::size_t cell = nearest_cell(from_ns); cell < nearest_cell(to_ns); ++cell) {
    if (points[cell].path() == 0) points[cell] = point;
  }
}

void read_readings(Bytes stored, Process& process) {
  process.memory_limit = load<MemoryLimit>(stored);
  std::vector<Reading>& readings = process.readings;
  for (std::size_t at = sizeof(MemoryLimit); at + sizeof(Reading) <= stored.size(); at += sizeof(Reading)) {
    if (const auto reading = load<Reading>(stored, at); reading.time_ns != 0) readings.push_back(reading);
  }
  // A kill can leave some pages as they were before a thinning.
  std::ranges::sort(readings, {}, &Reading::time_ns);
  readings.erase(std::ranges::unique(readings, {}, &Reading::time_ns).begin(), readings.end());
}

std::string serialise(const Timeline& timeline) {
  if (timeline.points.empty()) return {};
  const TimelineHeader header{static_cast<std::uint32_t>(std::countr_zero(timeline.cell_ns)),
                              static_cast<std::uint32_t>(timeline.points.size() | 1)};
  std::vector<TimelineSlot> slots(header.slot_count);
  std::ranges::transform(timeline.points, slots.begin(), [](Point point) {
    return TimelineSlot{point.path(), static_cast<std::uint32_t>(point.part()), 0};
  });
  return std::string(as_text(std::as_bytes(std::span(&header, 1))))
      .append(as_text(std::as_bytes(std::span(slots))));
}

std::string serialise_readings(const Process& process) {
  if (process.readings.empty()) return {};
  return std::string(as_text(std::as_bytes(std::span(&process.memory_limit, 1))))
      .append(as_text(std::as_bytes(std::span(process.readings))));
}

}  // namespace sonde::measurement
