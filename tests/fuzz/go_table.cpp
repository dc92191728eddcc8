// The input stands for the four parts of a Go program's table that the unwinder reads.
#include <array>

#include "hpcrun-like/unwind/go.hpp"
#include "prof-db/support/records.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {
namespace {

using namespace unwind;

constexpr Address text = 0x10000, function_size = 0x40;

// Returns for how many of some places in the code it has a rule.
int describe_all(Bytes input) {
  constexpr std::uint64_t header = 0xfffffff1;
  // The start of `runtime.moduledata`: a header, six slices, buckets, the code's range and its start.
  std::array<Address, 23> data{reinterpret_cast<Address>(&header)};
  constexpr std::array slices{1, 10, 13, 16};  // names, pc tables, records and functions
  for (std::size_t index = 0; const Bytes part : parts_of(input, slices.size())) {
    const int slice = slices.at(index++);
    data.at(slice) = reinterpret_cast<Address>(part.data());
    data.at(slice + 1) = slice == slices.back() ? part.size() / 8 : part.size();
  }
  data[20] = data[22] = text;
  data[21] = text + 2 * function_size;
  const Module module{.go_table = reinterpret_cast<Address>(data.data())};
  int described = 0;
  for (const Address place : {0, 4, 20, 60, 100}) {
    FrameDescription description;
    described += describe_go_frame(module, text + place, description) ? 1 : 0;
  }
  return described;
}

}  // namespace

std::vector<std::string> seeds() {
  std::string records, functions;
  prof::append_record(records, std::array<std::uint32_t, 11>{0, 0, 0, 0, 1});
  prof::append_record(functions, std::array<std::uint32_t, 4>{0, 0, function_size, 0});
  const std::string seed =
      joined({std::string("main.solve") + '\0', {0, 2, 4, 0x30, 0x3c, 0}, records, functions});
  require(describe_all(std::as_bytes(std::span(seed))) == 4, "the seed describes its function");
  return {seed};
}

void test_one(Bytes input) { describe_all(input); }

}  // namespace sonde::fuzz
