#include "prof-db/format/database.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "common/files.hpp"
#include "tests/prof-db/building.hpp"
#include "tests/support/paths.hpp"

namespace sonde::testing {
namespace {

namespace fs = std::filesystem;
using namespace database;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const fs::path& first_format() {
  static const fs::path path = source_path("tests/prof-db/data/format-1");
  return path;
}

// These files are never made again: every later Sonde has to read them.
TEST(Database, ReadsTheFirstFormat) {
  const Database database(first_format());
  EXPECT_EQ(database.title(), "app");
  EXPECT_EQ(database.contexts().size(), 31U);
  EXPECT_EQ(database.profile_count(), 5U);
  EXPECT_NEAR(costs_of(database, Scope::execution).at(""), 4.246491885, 1e-9);
  EXPECT_EQ(database.trace(ProfileId{1}).size(), 8U);
  EXPECT_EQ(database.tables().run("command"), "app 'two words'");
  EXPECT_EQ(database.tables().table("processes").column("user_seconds").real(1), 1.5);
  EXPECT_EQ(database.tables().table("processes").column("ending").text(1), "exit");
  EXPECT_EQ(database.tables().table("things").rows, 4U);
  EXPECT_EQ(database.tables().table("no such").column("no such").integer(0), 0);
}

TEST(Database, GivesStatisticsOverThreadsOfHpcprofsDatabase) {
  const fs::path path = shared_path("samples/loops-cputime-t/database");
  if (!exists(path)) GTEST_SKIP() << "the reference material has no " << path;
  const Database database(path);
  EXPECT_EQ(database.contexts().size(), 119U);
  const InstanceId inclusive = *database.metrics()[0].instance(Scope::execution);
  EXPECT_NEAR(database.statistics(ContextId::root, inclusive).mean, 3.973308 / 4, 1e-6);

  // Only one of the four threads is the main one.
  const auto contexts = database.contexts();
  const auto main = std::find_if(contexts.begin(), contexts.end(), [](const Context& context) {
    return context.entry == EntryType::main_thread;
  });
  const Statistics found = database.statistics(id_at<ContextId>(main - contexts.begin()), inclusive);
  EXPECT_GT(found.sum, 0.5);
  EXPECT_EQ(found.max, found.sum);
  EXPECT_EQ(found.min, 0);
  EXPECT_NEAR(found.deviation, found.sum * std::sqrt(3) / 4, 1e-12);
}

TEST(Database, OpensEveryRealDatabaseAndItsFilesAgree) {
  for (const char* sample : {"small", "loops-cputime-t", "loops-cuda-nvidia-t", "loops-cuda-nvidiapc-t"}) {
    const fs::path path = shared_path("samples") / sample / "database";
    if (!exists(path)) GTEST_SKIP() << "the reference material has no " << path;
    const Database database(path);
    double all = 0;
    for (const Metric& metric : database.metrics()) {
      const std::vector<double> sums = database.summary_values(*metric.sum(Scope::execution));
      for (std::size_t context = 0; context < sums.size(); ++context) {
        const double sum =
            database.statistics(id_at<ContextId>(context), *metric.instance(Scope::execution)).sum;
        ASSERT_NEAR(sum, sums[context], sum * 1e-9) << sample << ", " << metric.name;
      }
      all += sums[0];
    }
    EXPECT_GT(all, 0) << sample;
  }
}

class DamagedDatabase : public ::testing::Test {
 protected:
  DamagedDatabase() { copy(first_format(), scratch.path(), fs::copy_options::recursive); }

  void expect_error(const char* name, const std::string& content, const char* cause) {
    write_file(scratch / name, content);
    EXPECT_THAT([&] { Database opened(scratch.path()); },
                ThrowsMessage<Error>(AllOf(HasSubstr(name), HasSubstr(cause))));
    write_file(scratch / name, original(name));
  }

  static std::string original(const char* name) { return read_file(first_format() / name); }

  const ScratchDirectory scratch;
};

TEST_F(DamagedDatabase, AFileThatIsCutShortIsNamed) {
  for (const char* name : {"meta.db", "profile.db", "cct.db", "trace.db", "sonde.db"})
    expect_error(name, original(name).substr(0, 100), "is damaged");
}

TEST_F(DamagedDatabase, ANewerFormatIsRefusedByNumber) {
  expect_error("meta.db", original("meta.db").replace(14, 1, "\x05"), "format 5.0");
  expect_error("sonde.db", original("sonde.db").replace(8, 1, "\x02"), "format 2");
}

TEST_F(DamagedDatabase, AHugeCountIsNotBelieved) {
  expect_error("profile.db", original("profile.db").replace(56, 4, "\xff\xff\xff\xff"), "past its own end");
}

TEST_F(DamagedDatabase, ANewerMinorVersionAndNoTablesAreFine) {
  write_file(scratch / "meta.db", original("meta.db").replace(15, 1, "\x07"));
  fs::remove(scratch / "sonde.db");
  EXPECT_EQ(Database(scratch.path()).contexts().size(), 31U);
}

}  // namespace
}  // namespace sonde::testing
