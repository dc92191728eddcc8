#include "prof-db/input/hpcrun_file.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/profiles.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  const testing::HpcrunFile file = testing::example_hpcrun_file();
  const std::string whole = file.profile_bytes();
  return {joined({whole, file.trace_bytes()}), whole.substr(0, whole.size() - 200)};
}

void test_one(Bytes input) {
  const std::vector<Bytes> parts = parts_of(input, 2);
  prof::survey_hpcrun(parts[0]);
  require(testing::is_well_formed(prof::parse_hpcrun(parts[0], parts[1], "/no/such")),
          "every index has been checked");
}

}  // namespace sonde::fuzz
