#include "common/files.hpp"
#include "prof-db/input/legacy_file.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/profiles.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  const std::string xml = read_file(testing::source_path("tests/prof-db/data/experiment.xml"));
  testing::BigEndianWriter values{"HPCPROF-metricdb__00.10b"};
  values.number(16, 4).number(2, 4);
  for (int cell = 0; cell < 32; ++cell) values.real(1000.0 / (1 + cell));
  return {joined({xml, values.bytes, testing::example_hpcrun_file().trace_bytes()})};
}

void test_one(Bytes input) {
  const std::vector<Bytes> parts = parts_of(input, 3);
  const prof::LegacyExperiment experiment(parts[0]);
  prof::LegacyExperiment::SampleCounts counts;
  experiment.count_samples(parts[2], counts);
  require(testing::is_well_formed(experiment.from_xml(std::nullopt, experiment.shares(counts, counts, 1))),
          "every index of the sum has been checked");
  experiment.share_of_sum(parts[1]);
  prof::Measurement thread = experiment.from_file(parts[1]);
  experiment.add_trace(parts[2], thread);
  require(testing::is_well_formed(thread), "every index of a thread has been checked");
}

}  // namespace sonde::fuzz
