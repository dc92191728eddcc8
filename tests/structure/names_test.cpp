#include "structure/names.hpp"

#include <gmock/gmock.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/id.hpp"
#include "structure/perf_map.hpp"
#include "tests/support/paths.hpp"

namespace sonde::structure {
namespace {

TEST(Names, AreTheProgrammers) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"solve", "solve"},
      {"solve.constprop.0.isra.0", "solve"},
      {"solve.part.3.cold", "solve"},
      {"solve.llvm.123456", "solve"},
      {"solve.avx2", "solve.avx2"},
      {"_ZN4mesh5relaxEi.lto_priv.0", "mesh::relax(int)"},
      {"_ZN4mesh5relaxEi._omp_fn.2.constprop.0", "mesh::relax(int) {OpenMP region 2}"},
      {"main.omp_outlined", "main {OpenMP region}"},
      {".omp_outlined..7", "{OpenMP region 7}"},
      {"__heat_MOD_sweep", "heat::sweep"},
      {"_QMheatFsolvePsmooth", "heat::solve::smooth"},
      {"$_Z6kernelv$_Z6helperd", "helper(double)"},
      {"_Znonsense", "_Znonsense"},
      {"i", "i"},
  };
  for (const auto& [symbol, name] : cases) EXPECT_EQ(parse_symbol(symbol).shown(), name);
}

class PerfMap : public ::testing::Test {
 protected:
  void read(std::string_view text) {
    write_file(scratch_ / "perf-1.map", text);
    map_ = read_perf_map(scratch_ / "perf-1.map");
  }

  std::string name_at(std::uint64_t address) const {
    const Statement* statement = map_.find(address);
    return statement != nullptr ? map_.scopes[index_of(statement->scope)].name : "none";
  }

  testing::ScratchDirectory scratch_;
  ModuleStructure map_;
};

TEST_F(PerfMap, AnAddressThatWasUsedTwiceHasBothNames) {
  read("1000 100 py::old name\n0x1040 0x10 new\r\n");
  EXPECT_EQ(name_at(0xfff), "none");
  EXPECT_EQ(name_at(0x1000), "py::old name");
  EXPECT_EQ(name_at(0x104f), "py::old name or new");
  EXPECT_EQ(name_at(0x1050), "py::old name");
  EXPECT_EQ(name_at(0x1100), "none");
}

TEST_F(PerfMap, ARepeatedLineIsNoSecondUseAndAThirdLeavesNoName) {
  read("10 10 a\n10 10 a\n20 10 b\n28 10 c\n2c 4 d\n");
  EXPECT_EQ(name_at(0x10), "a");
  EXPECT_EQ(name_at(0x28), "b or c");
  EXPECT_EQ(name_at(0x2c), "<code that was replaced often>");
  EXPECT_EQ(name_at(0x30), "c");
}

TEST_F(PerfMap, AHugeFileIsRefused) {
  read("10 10 a\n");
  std::filesystem::resize_file(scratch_ / "perf-1.map", 1 << 30);
  EXPECT_THROW(read_perf_map(scratch_ / "perf-1.map"), Error);
}

TEST_F(PerfMap, BadLinesCostOneWarning) {
  ::testing::internal::CaptureStderr();
  read("10 10 good\nnonsense\nffffffffffffffff 10 wraps\n30 10");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::MatchesRegex("[^\n]*perf-1.map:2: [^\n]*\n"));
  EXPECT_EQ(map_.scopes.size(), 1);
  EXPECT_EQ(name_at(0x10), "good");
}

TEST_F(PerfMap, AMissingFileIsAnError) { EXPECT_THROW(read_perf_map(scratch_ / "absent"), Error); }

}  // namespace
}  // namespace sonde::structure
