#include "structure/perf_map.hpp"

#include "tests/fuzz/structure_checks.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  return {"7f0000001000 100 py::solve:/a b.py\n0x7f0000001040 0x10 inner\r\n"};
}

void test_one(Bytes input) { check_structure(structure::read_perf_map(as_file(input))); }

}  // namespace sonde::fuzz
