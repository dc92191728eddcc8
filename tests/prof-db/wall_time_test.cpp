#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>

#include "tests/prof-db/building.hpp"
#include "tests/prof-db/profiles.hpp"
#include "tests/support/paths.hpp"

namespace sonde::testing {
namespace {

using database::Database;
using measurement::NodeKind;
using ::testing::ElementsAre;

constexpr std::uint64_t second = 1'000'000'000;
constexpr std::uint32_t launch_pid = 7;

// It is blocked on a child for the part of its 10 s that it does not compute.
measurement::Process process_of(std::uint32_t pid, std::uint64_t start_seconds, std::uint64_t cpu_seconds) {
  measurement::Process process{.run = "job",
                               .is_child = pid != launch_pid,
                               .launch_pid = launch_pid,
                               .pid = pid,
                               .host = "node",
                               .program = "/bin/" + std::to_string(pid),
                               .start_ns = start_seconds * second};
  process.status = {.updated_ns = process.start_ns + 10 * second,
                    .user_ns = cpu_seconds * second,
                    .ending = measurement::Ending::exit};
  for (const char* name : {"BLOCKED:CHILD (sec)", "CPUTIME (sec)"})
    process.metrics.push_back(
        {.name = name, .event = "CPUTIME@5000", .scale = 1e-9, .time_role = measurement::TimeRole::part});
  process.profiles.push_back({.counters = {.samples = 1},
                              .samples_by_metric = {10 - cpu_seconds, cpu_seconds},
                              .nodes = {{}, {0, NodeKind::entry, 1}},
                              .values = {{1, 0, (10 - cpu_seconds) * second}, {1, 1, cpu_seconds * second}}});
  return process;
}

measurement::Process script(std::uint64_t start_seconds, std::uint64_t children_seconds) {
  measurement::Process process = process_of(launch_pid, start_seconds, 1);
  process.status.children_cpu_ns = children_seconds * second;
  return process;
}

class WallTime : public ::testing::Test {
 protected:
  Database built(const std::vector<measurement::Process>& processes) {
    for (const measurement::Process& process : processes) save(process, scratch / "m");
    build(scratch / "m", scratch / "db", settings);
    return Database(scratch / "db");
  }

  double unmeasured(const std::vector<measurement::Process>& processes) {
    return costs_of(built(processes), database::Scope::execution)["main thread/<unmeasured child processes>"];
  }

  const ScratchDirectory scratch;
  prof::Settings settings;
};

TEST_F(WallTime, TheRunsClockIsTheFirstMetric) {
  measurement::Process process = script(100, 0);
  for (measurement::Metric& metric : process.metrics) metric.event = "REALTIME@500";
  const Database database = built({process});
  std::vector<std::string_view> names;
  for (const database::Metric& metric : database.metrics()) names.push_back(metric.name);
  EXPECT_THAT(names, ElementsAre("REALTIME (sec)", "CPUTIME (sec)", "BLOCKED (sec)", "BLOCKED:CHILD (sec)"));
}

TEST_F(WallTime, AScriptIsNotTakenForTheProgram) {
  EXPECT_EQ(built({script(100, 0), process_of(8, 101, 9)}).tables().run("program"), "/bin/8");
}

TEST_F(WallTime, ChildrenWithNoFileAreWhatTheOthersLeaveOver) {
  measurement::Process of_another_rank = process_of(9, 102, 2);
  of_another_rank.rank = 1;
  of_another_rank.launches = "started,0,job,9";  // the script, which is rank 0, has launched it
  measurement::Process of_another_host = process_of(10, 102, 2);
  of_another_host.host = "other";
  EXPECT_DOUBLE_EQ(unmeasured({script(100, 9), process_of(8, 101, 3), of_another_rank, of_another_host}), 4);
}

TEST_F(WallTime, AChildThatIsNotChosenHasStillBeenMeasured) {
  settings.only_programs = {"7"};
  EXPECT_DOUBLE_EQ(unmeasured({script(100, 9), process_of(8, 101, 8)}), 1);
}

TEST_F(WallTime, TheImagesOfALaunchAddUpAndAnEarlierLaunchWithItsPidDoesNot) {
  measurement::Process after_exec = script(105, 3);
  after_exec.image = 1;
  measurement::Process earlier = process_of(11, 50, 9);
  earlier.run = "earlier";
  EXPECT_DOUBLE_EQ(unmeasured({earlier, script(100, 4), after_exec, process_of(8, 101, 5)}), 2);
}

TEST_F(WallTime, TheUnmeasuredChildrenOfALauncherOutliveIt) {
  measurement::Process launcher = script(100, 9);
  launcher.program = "/bin/mpirun";
  measurement::Process rank = process_of(8, 101, 6);
  rank.is_child = false;
  rank.launches = "started,0,1234,8";
  EXPECT_DOUBLE_EQ(unmeasured({launcher, rank}), 3);
}

TEST_F(WallTime, AChildThatWasNotWaitedForLeavesNothingOver) {
  EXPECT_EQ(unmeasured({script(100, 1), process_of(8, 101, 8)}), 0);
}

}  // namespace
}  // namespace sonde::testing
