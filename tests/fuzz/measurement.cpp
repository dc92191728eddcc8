#include "hpcrun-like/format/reader.hpp"
#include "hpcrun-like/format/writer.hpp"
#include "prof-db/input/readers.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/profiles.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  measurement::Process with_timelines = testing::random_process(0, 1, 8);
  testing::add_timelines(with_timelines, 20, 3);
  return {measurement::serialise(with_timelines), measurement::serialise(testing::random_process(1, 2, 30))};
}

void test_one(Bytes input) {
  measurement::parse_process(input, measurement::Detail::records);
  const prof::Measurement converted =
      prof::convert_process(measurement::parse_process(input), "/no/such/rank-0/file.sonde");
  require(testing::is_well_formed(converted), "every index has been checked");
  for (const prof::Profile& profile : converted.profiles) {
    for (const schema::timeline::Point point : profile.lane.timeline.points)
      require(point.path() < profile.frames.size(), "a point has a frame");
  }
}

}  // namespace sonde::fuzz
