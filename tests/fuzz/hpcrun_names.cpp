#include "prof-db/input/hpcrun_names.hpp"

#include <array>

#include "common/id.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/profiles.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  return {joined({testing::example_kernel_symbols(), testing::example_logical_names()})};
}

void test_one(Bytes input) {
  constexpr std::array<std::uint64_t, 6> addresses{0,          0xffff0010,      0xffff0120,
                                                   4ULL << 32, 5ULL << 32 | 12, ~0ULL};
  const std::vector<Bytes> parts = parts_of(input, 2);
  for (const auto& names :
       {prof::parse_kernel_symbols(parts[0], addresses), prof::parse_logical_names(parts[1], addresses)}) {
    for (const structure::Statement& statement : names.statements) {
      require(index_of(statement.scope) < names.scopes.size() &&
                  index_of(statement.source.file) < names.files.size(),
              "every index has been checked");
    }
  }
}

}  // namespace sonde::fuzz
