#include "structure/flow/source_loops.hpp"

#include "common/files.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  return {read_file(testing::source_path("tests/structure/programs/small.cpp")),
          read_file(testing::source_path("tests/structure/programs/nests.f90"))};
}

void test_one(Bytes input) {
  for (const char* name : {"a.cpp", "a.f90", "a.f"}) {
    std::uint32_t line = 1;
    for (const structure::SourceLoop& loop : structure::find_source_loops(name, as_text(input))) {
      require(line <= loop.first_line && loop.first_line <= loop.last_line, "loops are in order");
      line = loop.first_line;
    }
  }
}

}  // namespace sonde::fuzz
