#include "common/files.hpp"
#include "prof-db/input/python_profiles.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/profiles.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  const std::string json = read_file(testing::source_path("tests/prof-db/data/pyinstrument.json"));
  std::string wide = "\xff\xfe";
  for (const char letter : json) wide += {letter, '\0'};
  return {json, wide};
}

void test_one(Bytes input) {
  require(testing::is_well_formed(prof::read_pyinstrument(input)), "every index has been checked");
}

}  // namespace sonde::fuzz
