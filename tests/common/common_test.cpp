#include <gtest/gtest.h>

#include <atomic>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/mapped_file.hpp"
#include "common/parallel.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "tests/support/paths.hpp"

namespace sonde {
namespace {

TEST(Text, PrintableKeepsTextAndShowsControls) {
  EXPECT_EQ(printable("größe<int> 日本"), "größe<int> 日本");
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xef\xbf\xbf"), "\\xef\\xbf\\xbf");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("\xff\xe2\x82"), "\\xff\\xe2\\x82");
}

TEST(Text, NearestFindsMisspellingsOnly) {
  const std::vector<std::string> names{"CPUTIME", "REALTIME"};
  EXPECT_EQ(nearest("cputme", names), "CPUTIME");
  EXPECT_EQ(nearest("bananas", names), std::nullopt);
}

TEST(Text, QuotedWordsSurviveAShell) {
  const std::string word = "it's $(a) \"b\" *";
  EXPECT_EQ(capture_command({"sh", "-c", "printf %s " + shell_quoted(word)}).text, word);
}

TEST(Files, WhatIsWrittenIsReadAndMapped) {
  const testing::ScratchDirectory scratch;
  write_file(scratch / "file", "content");
  EXPECT_EQ(read_file(scratch / "file"), "content");
  EXPECT_EQ(MappedFile(scratch / "file").bytes().size(), 7U);
  EXPECT_THROW(write_file(scratch / "absent/file", ""), Error);
  EXPECT_THROW(MappedFile{scratch.path()}, Error);
}

TEST(Process, StatusesAreAShells) {
  EXPECT_EQ(run_command({"sh", "-c", "exit 3"}), 3);
  EXPECT_EQ(run_command({"sh", "-c", "kill -9 $$"}), 137);
  EXPECT_THROW(run_command({"/no/such/program"}), Error);
}

TEST(Parallel, VisitsEachItemAndPassesOnFailure) {
  std::atomic<std::size_t> sum = 0;
  parallel_for(100, 3, [&](std::size_t item, unsigned) { sum += item; });
  EXPECT_EQ(sum, 4950U);
  EXPECT_THROW(parallel_for(10, 3, [](std::size_t, unsigned) { throw Error("failed"); }), Error);
}

TEST(Parallel, VisitsEachLightItemOnce) {
  for (const std::size_t count : {0, 1, 100, 101, 1234}) {
    std::vector<int> visits(count);
    parallel_for_light(count, 3, [&](std::size_t item, unsigned) { ++visits.at(item); });
    EXPECT_EQ(visits, std::vector(count, 1));
  }
}

}  // namespace
}  // namespace sonde
