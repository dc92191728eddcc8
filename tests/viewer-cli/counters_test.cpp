// What counters say of a loop, on made-up counts.

#include "viewer-cli/model/counters.hpp"

#include <gtest/gtest.h>

#include "tests/viewer-cli/made_up_run.hpp"

namespace sonde::viewer {
namespace {

using Counts = std::initializer_list<std::pair<std::string_view, double>>;

// Another function has a count of each too, which must not matter.
CounterReading reading_of(Counts counts) {
  testing::MadeUpRun run;
  run.charge({}, "main/solve", 1);
  for (const auto& [name, count] : counts) {
    run.charge({}, "main/solve", count, {name});
    run.charge({}, "main/other", 7e9, {name});
  }
  const Analysis analysis(run.open(), {});
  Node solve = 1;
  while (analysis.tree().site_at(solve).name != "solve") ++solve;
  return read_counters(analysis, {{solve}});
}

TEST(Counters, ConfirmAWaitForMemory) {
  const CounterReading reading =
      reading_of({{"cycles:pp", 4e9}, {"PAPI_TOT_INS", 1e9}, {"cache-misses", 3e7}});
  EXPECT_EQ(reading.text(), " Counters: 0.25 instructions a cycle; 30.0 cache misses in 1,000 instructions.");
  EXPECT_EQ(reading.waits_for_memory(), true);
}

TEST(Counters, DenyItForABusyCoreOrFewMisses) {
  EXPECT_EQ(reading_of({{"cycles", 1e9}, {"instructions", 3e9}}).waits_for_memory(), false);
  EXPECT_EQ(reading_of({{"cycles", 4e9}, {"instructions", 1e9}, {"LLC-load-misses", 1e4}}).waits_for_memory(),
            false);
}

TEST(Counters, SettleNothingWithoutMisses) {
  EXPECT_EQ(reading_of({{"cycles", 4e9}, {"instructions", 1e9}}).waits_for_memory(), std::nullopt);
  EXPECT_EQ(reading_of({{"cycles:k", 4e9}, {"instructions", 1e9}}).text(), "");
}

TEST(Counters, GiveTheTopDownBreakdownFromEitherSetOfEvents) {
  const std::string_view expected =
      " Counters: 20.0% retiring, 5.0% bad speculation, 15.0% front end, 60.0% back end.";
  EXPECT_EQ(reading_of({{"TOPDOWN:SLOTS_P", 20e8},
                        {"UOPS_RETIRED:SLOTS", 4e8},
                        {"IDQ_UOPS_NOT_DELIVERED:CORE", 3e8},
                        {"icx::TOPDOWN:BACKEND_BOUND_SLOTS:u", 12e8}})
                .text(),
            expected);
  EXPECT_EQ(reading_of({{"cycles", 5e8},
                        {"UOPS_ISSUED:ANY", 4.6e8},
                        {"UOPS_RETIRED:RETIRE_SLOTS", 4e8},
                        {"IDQ_UOPS_NOT_DELIVERED:CORE", 3e8},
                        {"INT_MISC:RECOVERY_CYCLES", 0.1e8}})
                .text(),
            expected);
}

}  // namespace
}  // namespace sonde::viewer
