// The input is a cache file. Its checksums are put right, since otherwise no damage would reach the decoder.
#include <zlib.h>

#include <cstring>

#include "common/files.hpp"
#include "structure/cache.hpp"
#include "tests/fuzz/structure_checks.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {
namespace {

using namespace structure;

const testing::ScratchDirectory& scratch() {
  static const testing::ScratchDirectory directory;
  return directory;
}

FunctionStructure function_at(std::uint64_t entry) {
  const SourceLine line{FileId{1}, 7};
  return {
      .files = {"", "a.c"},
      .scopes = {{.name = "f", .linker_name = "_Z1fv", .address = entry},
                 {.kind = ScopeKind::loop, .parent = ScopeId{0}, .source = line, .address = entry + 4},
                 {.kind = ScopeKind::inlined_call, .parent = ScopeId{1}, .name = "g", .call_site = line}},
      .statements = {{entry, entry + 4}, {entry + 4, entry + 8, ScopeId{2}, line}, {entry + 12, entry + 14}}};
}

const std::filesystem::path& cache_file() {
  static const std::filesystem::path file = [] {
    Cache(scratch().path(), "key").add(std::vector{function_at(16), function_at(32)});
    return std::filesystem::directory_iterator(scratch().path())->path();
  }();
  return file;
}

}  // namespace

std::vector<std::string> seeds() { return {read_file(cache_file())}; }

void test_one(Bytes input) {
  std::string content(as_text(input));
  std::uint32_t size = 0;
  for (std::size_t start = 0; start + 8 <= content.size(); start += 8 + std::size_t{size}) {
    std::memcpy(&size, &content[start], 4);
    const std::string_view body = std::string_view(content).substr(start + 8, size);
    const std::uint32_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
    std::memcpy(&content[start + 4], &checksum, 4);
  }
  write_file(cache_file(), content);
  Cache cache(scratch().path(), "key");
  for (std::uint64_t address = 16; address < 48; address += 4)
    if (const auto function = cache.find(address)) check_structure(*function);
  cache.add(std::vector{function_at(1000)});
}

}  // namespace sonde::fuzz
