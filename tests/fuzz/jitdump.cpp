// From a jitdump file to the perf map that the runtime keeps of it, and on through that one's reader.
#include "hpcrun-like/helper/jitdump.hpp"

#include "common/files.hpp"
#include "prof-db/support/records.hpp"
#include "structure/perf_map.hpp"
#include "tests/fuzz/structure_checks.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {
namespace {

// Its kind and size, a time, the ids of process and thread, two addresses, a length and an index.
void add_record(std::string& dump, std::uint64_t kind, std::uint64_t address, const std::string& name) {
  const std::uint64_t size = 7 * sizeof size + name.size() + 1;
  prof::append_record(dump, std::array<std::uint64_t, 7>{kind | size << 32, 1, 1, address, address, 0x40, 1});
  dump.append(name).push_back('\0');
}

// The runtime follows no link, so it takes a real file.
structure::ModuleStructure map_of(Bytes dump) {
  static const testing::ScratchDirectory scratch;
  write_file(scratch / "dump", as_text(dump));
  const runtime::PrivateFile map((scratch / "map").c_str(), O_WRONLY | O_CREAT | O_TRUNC);
  std::uint64_t size = 0;
  require(runtime::append_jitdump((scratch / "dump").c_str(), map, size), "the map is written");
  require(size == file_size(scratch / "map") && size <= dump.size(), "it is no larger than the dump");
  return structure::read_perf_map(scratch / "map");
}

}  // namespace

std::vector<std::string> seeds() {
  std::string dump;
  prof::append_record(dump, std::array<std::uint32_t, 10>{0x4a695444, 1, 40});
  add_record(dump, 0, 0x7000, "solve");
  add_record(dump, 2, 0x7000, "lines");
  add_record(dump, 0, 0x8000, std::string(1500, 'n'));
  require(map_of(std::as_bytes(std::span(dump))).find(0x7010) != nullptr, "the seed names its code");
  return {dump};
}

void test_one(Bytes input) { check_structure(map_of(input)); }

}  // namespace sonde::fuzz
