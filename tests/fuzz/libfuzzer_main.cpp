// Connects a target to libFuzzer. The seeds are written to the directory $SONDE_FUZZ_CORPUS.
#include <cstdint>
#include <cstdlib>

#include "common/error.hpp"
#include "common/files.hpp"
#include "tests/fuzz/fuzz.hpp"

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* corpus = std::getenv("SONDE_FUZZ_CORPUS");
  if (corpus == nullptr) return 0;
  for (int number = 0; const std::string& seed : sonde::fuzz::seeds())
    sonde::write_file(std::filesystem::path(corpus) / ("seed-" + std::to_string(number++)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    sonde::fuzz::test_one(std::as_bytes(std::span(data, size)));
  } catch (const sonde::Error&) {
    return 0;  // Refusing an input is a right answer.
  }
  return 0;
}
