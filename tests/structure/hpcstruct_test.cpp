#include "structure/hpcstruct/hpcstruct.hpp"

#include <gmock/gmock.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "tests/structure/describe.hpp"
#include "tests/support/paths.hpp"

namespace sonde::structure {
namespace {

using ::testing::HasSubstr;

ModuleStructure parse(const std::string& text) {
  const testing::ScratchDirectory scratch;
  write_file(scratch / "a.hpcstruct", text);
  return read_hpcstruct(scratch / "a.hpcstruct").at(0);
}

std::string in_function(const std::string& body) {
  return "<?xml version='1.0'?><!DOCTYPE HPCToolkitStructure [ <!-- a > b --> <!ELEMENT C (C)*> ]>\n"
         "<HPCToolkitStructure><LM n='/app'><F n='a.c'><P n='f&lt;T&gt;' l='5' v='{[0x10-0x11)}'>\n" +
         body + "</P></F></LM></HPCToolkitStructure>";
}

std::string error_of(const std::string& text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

TEST(Hpcstruct, ReadsLoopsCallsAndGuards) {
  const ModuleStructure module = parse(in_function(R"xml(
    <S l="6" v="{[0x10-0x12) [0x30-0x32)}"/>
    <L l="7" f="a.c" v="{[0x14-0x15)}">
      <A l="8" f="a.c" n="" v="{}"><A l="2" f="b.h" n="dot" v="{}"><C l="3" v="{[0x14-0x18)}"/></A></A>
      <A l="40" f="c.h" n="&lt;inline&gt;" v="{}"><S l="41" v="{[0x18-0x1a)}"/></A>
    </L>
    <S l="9" v="{[0x31-0x40)}"/>)xml"));
  EXPECT_EQ(describe(module, 0x31), "f<T> a.c:5 @16 > a.c:6");
  EXPECT_EQ(describe(module, 0x14), "f<T> a.c:5 @16 > loop a.c:7 @20 > dot b.h:2 from a.c:8 > b.h:3");
  EXPECT_EQ(describe(module, 0x18), "f<T> a.c:5 @16 > loop a.c:7 @20 > c.h:41");
  EXPECT_EQ(describe(module, 0x12), "nothing");
  EXPECT_EQ(describe(module, 0x38), "nothing") << "hpcprof drops a range that overlaps an earlier one";
}

TEST(Hpcstruct, KeepsTheBuildId) {
  EXPECT_EQ(parse(to_hpcstruct({.path = "/app", .build_id = "01ab"})).build_id, "01ab");
}

TEST(Hpcstruct, NamesTheLineAndTheFault) {
  EXPECT_THAT(error_of(in_function("<P/>")),
              HasSubstr("a.hpcstruct:3: not a valid structure file: <P> does not"));
  EXPECT_THAT(error_of(in_function("<S v='{[0x10-'/>")), HasSubstr("addresses in `v`"));
  EXPECT_THAT(error_of(in_function("<S l='-1'/>")), HasSubstr("not a line number"));
  EXPECT_THAT(error_of(in_function("").substr(0, 140)), HasSubstr("not a valid structure file"));
  EXPECT_THAT(error_of("<html/>"), HasSubstr("root element"));
  std::string deep;
  for (const char* tag : {"<L>", "</L>"})
    for (int count = 0; count < 100'000; ++count) deep += tag;
  EXPECT_THAT(error_of(in_function(deep)), HasSubstr("nest too deeply"));
}

TEST(Hpcstruct, RealFilesSurviveBeingWrittenAgain) {
  if (!std::filesystem::exists(testing::shared_path("samples")))
    GTEST_SKIP() << "the reference material has no samples";
  std::size_t compared = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(testing::shared_path("samples"))) {
    if (file.path().extension() != ".hpcstruct") continue;
    const ModuleStructure real = read_hpcstruct(file.path()).at(0);
    const ModuleStructure again = parse(to_hpcstruct(real));
    ASSERT_EQ(again.path, real.path);
    ASSERT_EQ(again.statements.size(), real.statements.size());
    for (const Statement& statement : real.statements)
      ASSERT_EQ(describe(again, statement.end - 1), describe(real, statement.begin)) << file.path();
    compared += real.statements.size();
  }
  EXPECT_GT(compared, 10'000);
}

}  // namespace
}  // namespace sonde::structure
