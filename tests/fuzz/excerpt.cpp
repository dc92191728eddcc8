// The runtime's copy of a part of a binary.
#include "hpcrun-like/helper/excerpt.hpp"

#include "common/files.hpp"
#include "common/process.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {
namespace {

// With too little room for the whole.
bool is_copied(Bytes binary) {
  static const testing::ScratchDirectory scratch;
  const runtime::PrivateFile original(as_file(binary).c_str(), O_RDONLY);
  const runtime::PrivateFile copy((scratch / "copy").c_str(), O_WRONLY | O_CREAT | O_TRUNC);
  return write_excerpt({.descriptor = original.get(), .size = binary.size()}, true, binary.size() / 2, copy)
      .is_written;
}

}  // namespace

std::vector<std::string> seeds() {
  const testing::ScratchDirectory scratch;
  run_command({"cc", "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,--build-id",
               testing::source_path("tests/structure/programs/opaque.c"), "-o", scratch / "seed"});
  const std::string binary = read_file(scratch / "seed");
  require(is_copied(std::as_bytes(std::span(binary))), "the seed has an excerpt");
  return {binary};
}

void test_one(Bytes input) { is_copied(input); }

}  // namespace sonde::fuzz
