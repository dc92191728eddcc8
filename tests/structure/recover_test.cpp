#include "structure/recover.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <random>

#include "structure/elf/elf_file.hpp"
#include "tests/structure/describe.hpp"
#include "tests/support/paths.hpp"

namespace sonde::structure {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

struct Loaded {
  fs::path file;
  std::vector<std::uint64_t> address;
};

// A function of a library that this test is linked with.
Loaded find_loaded(const char* symbol) {
  Dl_info info{};
  const auto* address = static_cast<const char*>(dlsym(RTLD_DEFAULT, symbol));
  EXPECT_NE(dladdr(address, &info), 0);
  return {fs::canonical(info.dli_fname),
          {static_cast<std::uint64_t>(address - static_cast<const char*>(info.dli_fbase))}};
}

// libc has debug information, and libdw is stripped.
TEST(Recover, SampledFunctionsAreAsInTheWholeBinary) {
  for (const char* symbol : {"qsort", "dwarf_begin"}) {
    const fs::path file = find_loaded(symbol).file;
    const Binary binary{file, {file}};
    const ModuleStructure whole = recover_all(binary, {.threads = 2}).structure;
    const testing::ScratchDirectory cache;
    std::mt19937 random(1);
    for (int round = 0; round < 3; ++round) {
      std::vector<std::uint64_t> addresses(200);
      for (std::uint64_t& address : addresses)
        address = whole.statements.at(random() % whole.statements.size()).begin;
      std::ranges::sort(addresses);
      const Recovery sampled = recover(binary, addresses, {.cache = cache.path()});
      EXPECT_EQ(sampled.warning, "");
      EXPECT_LE(std::ranges::count(sampled.structure.scopes, ScopeId::none, &Scope::parent), 200);
      for (const std::uint64_t address : addresses)
        ASSERT_EQ(describe(sampled.structure, address), describe(whole, address));
    }
  }
}

class ChangedBinary : public ::testing::Test {
 protected:
  const Loaded measured_ = find_loaded("dwarf_begin");
  const ElfFile file_{measured_.file};
  const fs::path other_ = find_loaded("elf_begin").file;
};

TEST_F(ChangedBinary, IsNamedAndNotUsed) {
  const Recovery recovery = recover({"/home/app", {other_}, file_.build_id()}, measured_.address, {});
  EXPECT_THAT(recovery.warning, StartsWith("/home/app has changed since it was measured"));
  EXPECT_THAT(recovery.structure.statements, IsEmpty());
}

TEST_F(ChangedBinary, GivesWayToACopyOfTheMeasuredOne) {
  const Recovery recovery =
      recover({"/home/app", {"/absent", other_, measured_.file}, file_.build_id()}, measured_.address, {});
  EXPECT_EQ(recovery.warning, "");
  EXPECT_THAT(describe(recovery.structure, measured_.address[0]), StartsWith("dwarf_begin [app]"));
}

TEST_F(ChangedBinary, IsToldBySizeAndTimeWithoutABuildId) {
  const auto warning = [&](std::uint64_t size, std::uint64_t time) {
    return recover({"app", {measured_.file}, "", size, time}, measured_.address, {}).warning;
  };
  EXPECT_EQ(warning(file_.bytes().size(), file_.modified_ns()), "");
  EXPECT_THAT(warning(file_.bytes().size() + 1, file_.modified_ns()), HasSubstr("has changed"));
  EXPECT_THAT(warning(file_.bytes().size(), file_.modified_ns() - 1), HasSubstr("has changed"));
}

TEST(Recover, AMissingBinaryIsNamed) {
  EXPECT_THAT(recover({"/home/app", {"/absent"}}, {}, {}).warning, StartsWith("/home/app is missing"));
}

}  // namespace
}  // namespace sonde::structure
