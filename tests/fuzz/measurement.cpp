#include "hpcrun-like/format/reader.hpp"
#include "hpcrun-like/format/writer.hpp"
#include "prof-db/input/readers.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/large_job.hpp"
#include "tests/prof-db/profiles.hpp"

namespace sonde::fuzz {

using measurement::Detail;

std::vector<std::string> seeds() {
  measurement::Process with_timelines = testing::random_process(0, 1, 8);
  testing::add_timelines(with_timelines, 20, 3);
  const testing::LargeJob stuck{.ranks = 4, .steps = 6, .fault = testing::LargeJob::Fault::stuck};
  return {measurement::serialise(with_timelines), measurement::serialise(testing::random_process(1, 2, 30)),
          stuck.file_of(stuck.process_of(1))};
}

void test_one(Bytes input) {
  const std::filesystem::path file = as_file(input);
  for (const Detail detail : {Detail::records, Detail::timelines}) measurement::read_process(file, detail);
  prof::totals_of(measurement::read_totals(file, prof::tables_for_totals()));

  const measurement::Process whole = measurement::parse_process(input),
                             abridged = measurement::read_process(file);
  require(serialise(abridged) == serialise(whole) && abridged.damage == whole.damage &&
              abridged.mpi.has_value() == whole.mpi.has_value(),
          "reading a file by its blocks loses nothing");

  const prof::Measurement converted = prof::convert_process(whole, "/no/such/rank-0/file.sonde");
  require(testing::is_well_formed(converted), "every index has been checked");
  for (const prof::Profile& profile : converted.profiles) {
    for (const schema::timeline::Point point : profile.lane.timeline.points)
      require(point.path() < profile.frames.size(), "a point has a frame");
  }
  if (!whole.mpi) return;
  for (const schema::mpi::Call& call : whole.mpi->calls)
    require(call.node < whole.profiles.at(call.thread).nodes.size(), "a call has a node");
}

}  // namespace sonde::fuzz
