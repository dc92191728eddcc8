#include "prof-db/format/timelines.hpp"

#include "common/id.hpp"
#include "prof-db/support/records.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {

using namespace database;
using schema::timeline::Point;
using schema::timeline::Reading;

std::vector<std::string> seeds() {
  std::string file(timelines_magic);
  prof::append_record(file, TimelinesHeader{.lane_count = 2});
  prof::append_record(file, std::uint64_t{0});
  prof::append_record(file, std::uint64_t{file.size() + sizeof(std::uint64_t)});
  prof::append_record(file, LaneHeader{1 << 22, 2, 1, {1 << 30, 7}});
  prof::append_record(file, Reading{.time_ns = 1, .resident_kib = 100});
  for (const Point point : {Point(3, schema::TimePart::cpu), Point(4, schema::TimePart::lock)})
    prof::append_record(file, point);
  return {file};
}

void test_one(Bytes input) {
  const Timelines timelines(CheckedFile("timeline.db", input));
  for (std::size_t profile = 0; profile < 8; ++profile) {
    const Lane lane = timelines.lane(id_at<ProfileId>(profile));
    for (std::size_t index = 0; index < lane.points.size(); ++index)
      require(index_of(lane.points[index].part()) < schema::time_part_count, "a point has a part");
    std::size_t timed = 0;
    for (std::size_t index = 0; index < lane.readings.size(); ++index)
      timed += lane.readings[index].time_ns != 0 ? 1 : 0;
    require(timed * sizeof(Reading) <= input.size(), "readings lie in the file");
  }
}

}  // namespace sonde::fuzz
