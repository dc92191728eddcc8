#include <cmath>

#include "common/files.hpp"
#include "prof-db/input/python_profiles.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/profiles.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  return {read_file(testing::source_path("tests/prof-db/data/cprofile.prof")),
          read_file(testing::source_path("tests/prof-db/data/python2.prof"))};
}

void test_one(Bytes input) {
  const prof::Measurement measurement = prof::read_pstats(input);
  require(testing::is_well_formed(measurement), "every index has been checked");
  for (const prof::Value& value : measurement.profiles.front().values) {
    require(std::isfinite(value.amount) && value.amount > 0, "every cost is a positive number");
  }
}

}  // namespace sonde::fuzz
