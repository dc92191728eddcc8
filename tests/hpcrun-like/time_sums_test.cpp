#include <gmock/gmock.h>

#include <cstdint>
#include <map>

#include "hpcrun-like/format/reader.hpp"
#include "hpcrun-like/format/writer.hpp"

namespace sonde::measurement {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

Process parse(const std::string& file) { return parse_process(std::as_bytes(std::span(file))); }

Metric part(const char* name) {
  return {.name = name, .event = "CPUTIME@5000", .scale = 1e-9, .time_role = TimeRole::part};
}

Process with_metrics(std::vector<Metric> metrics) {
  Process process{.metrics = std::move(metrics)};
  process.profiles.push_back({.samples_by_metric = {1, 2, 0},
                              .nodes = {{}, {0, NodeKind::entry, 1, 0}, {1, NodeKind::unmapped, 0, 0x10}},
                              .values = {{1, 0, 100}, {2, 1, 20}, {2, 2, 3}}});
  return process;
}

// The amount and the count of samples.
std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> totals(const Process& process) {
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> sums;
  const Profile& profile = process.profiles.at(0);
  for (std::size_t index = 0; index < process.metrics.size(); ++index)
    sums[process.metrics[index].name].second = profile.samples_by_metric.at(index);
  for (const Value& value : profile.values) sums[process.metrics[value.metric].name].first += value.amount;
  return sums;
}

TEST(TimeSums, AddUpThePartsAndStayOutOfTheFile) {
  const std::string file =
      serialise(with_metrics({part("CPUTIME (sec)"), part("BLOCKED:FILE (sec)"), part("READY (sec)")}));
  const Process process = parse(file);
  EXPECT_THAT(totals(process)["REALTIME (sec)"], Pair(123, 3));
  EXPECT_THAT(totals(process)["BLOCKED (sec)"], Pair(20, 2));
  EXPECT_EQ(serialise(process), file);
}

TEST(TimeSums, LeaveOutOtherMetricsAndAlwaysDefineCpuTime) {
  const Process process = parse(serialise(
      with_metrics({{.name = "MPI:TIME (sec)"}, part("BLOCKED:SLEEP (sec)"), part("BLOCKED:LOCK (sec)")})));
  EXPECT_THAT(totals(process)["REALTIME (sec)"], Pair(23, 2));
  EXPECT_THAT(totals(process).at("CPUTIME (sec)"), Pair(0, 0));
}

TEST(TimeSums, AreNotMadeOfAClockThatIsNoPart) {
  const Process process =
      parse(serialise(with_metrics({{.name = "CPUTIME (sec)"}, {.name = "a"}, {.name = "b"}})));
  EXPECT_THAT(totals(process), ElementsAre(Pair("CPUTIME (sec)", Pair(100, 1)), Pair("a", Pair(20, 2)),
                                           Pair("b", Pair(3, 0))));
}

}  // namespace
}  // namespace sonde::measurement
