// Runs a target with any compiler and no sanitizer: on its seeds, and on damaged copies that are the same
// every time.
//
//   fuzz-NAME [MUTATIONS]
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <random>

#include "common/error.hpp"
#include "common/text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {
namespace {

void damage(std::string& input, std::mt19937_64& random) {
  constexpr std::array<std::uint64_t, 8> extremes{0,          1,          0x7f,       0xffff,
                                                  0x7fffffff, 0x80000000, 1ULL << 63, ~0ULL};
  if (input.empty()) return;
  // Binary formats are mostly padding, so this looks for a byte that is in use.
  std::size_t at = random() % input.size();
  for (int tries = 0; tries < 20 && input[at] == 0; ++tries) at = random() % input.size();
  const std::size_t length = std::min<std::size_t>(input.size() - at, 1U << random() % 4);
  switch (random() % 8) {
    case 0: input.resize(at); break;
    case 1: input.erase(at, length); break;
    case 2: input.replace(at, length, input.substr(random() % input.size(), length)); break;
    case 3:
    case 4: std::memcpy(&input[at], &extremes[random() % extremes.size()], length); break;
    case 5: input[at] = static_cast<char>(input[at] ^ 1 << random() % 8); break;
    default: input[at] = static_cast<char>(random()); break;
  }
}

int run(std::uint64_t mutations) {
  // A small input that makes a large allocation ends in bad_alloc, which is a fault.
  const rlimit memory{2ULL << 30, 2ULL << 30};
  setrlimit(RLIMIT_DATA, &memory);

  const std::vector<std::string> valid = seeds();
  require(!valid.empty(), "there is a seed");
  for (const std::string& seed : valid) test_one(std::as_bytes(std::span(seed)));

  std::mt19937_64 random(1);
  std::uint64_t refused = 0;
  for (std::uint64_t round = 0; round < mutations; ++round) {
    std::string input = valid[round % valid.size()];
    for (std::uint64_t count = 1 + random() % 4; count > 0; --count) damage(input, random);
    try {
      test_one(std::as_bytes(std::span(input)));
    } catch (const Error&) {
      ++refused;
    }
  }
  std::printf("%zu seeds, %lu mutations, %lu refused\n", valid.size(), mutations, refused);
  return 0;
}

}  // namespace
}  // namespace sonde::fuzz

int main(int count, char** arguments) {
  return sonde::run_main(
      [&] { return sonde::fuzz::run(sonde::parse_unsigned(count > 1 ? arguments[1] : "").value_or(2000)); });
}
