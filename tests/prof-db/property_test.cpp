// What must hold for any job, checked on random ones against plain sums over the input.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "tests/prof-db/building.hpp"
#include "tests/prof-db/profiles.hpp"
#include "tests/support/paths.hpp"

namespace sonde::testing {
namespace {

using namespace database;

class RandomJob : public ::testing::TestWithParam<unsigned> {
 protected:
  RandomJob() {
    for (std::uint32_t rank = 0; rank < 1 + GetParam() * 3 % 11; ++rank) {
      processes.push_back(random_process(rank, GetParam(), 5 + 37 * GetParam() % 200));
      save(processes.back(), scratch / "m");
    }
    build(scratch / "m", scratch / "db", settings);
  }

  template <class Visit>
  void for_each_profile(Visit visit) const {
    std::size_t index = 0;
    for (const measurement::Process& process : processes) {
      for (const measurement::Profile& profile : process.profiles)
        visit(id_at<ProfileId>(++index), process, profile);
    }
  }

  const ScratchDirectory scratch;
  std::vector<measurement::Process> processes;
  prof::Settings settings{.moments = true, .extrema = true, .legacy = true};
};

TEST_P(RandomJob, EveryProfileKeepsItsIdentityAndTotals) {
  const Database database(scratch / "db");
  for_each_profile(
      [&](ProfileId id, const measurement::Process& process, const measurement::Profile& profile) {
        EXPECT_EQ(database.profile(id).find(IdKind::rank), process.rank);
        EXPECT_EQ(database.profile(id).find(IdKind::node), process.rank / 4);
        const bool is_stream = profile.identity.kind == measurement::ProfileKind::gpu_stream;
        EXPECT_EQ(database.profile(id).find(is_stream ? IdKind::gpu_stream : IdKind::thread),
                  profile.identity.number);
        for (std::size_t metric = 0; metric < process.metrics.size(); ++metric) {
          double expected = 0;
          for (const measurement::Value& value : profile.values)
            expected += value.metric == metric ? value.amount * process.metrics[metric].scale : 0;
          const Metric& stored = database.metrics()[metric];
          EXPECT_EQ(stored.name, process.metrics[metric].name);
          EXPECT_NEAR(database.value(id, ContextId::root, *stored.instance(Scope::execution)), expected,
                      expected * 1e-12);
          std::vector<double> own(database.contexts().size());
          database.add_values(id, *stored.instance(Scope::point), own);
          EXPECT_NEAR(std::accumulate(own.begin(), own.end(), 0.0), expected, expected * 1e-12);
        }
      });
}

TEST_P(RandomJob, InclusiveCostIsOwnCostAndTheChildrens) {
  const Database database(scratch / "db");
  for (const Metric& metric : database.metrics()) {
    std::vector<double> expected = database.summary_values(*metric.sum(Scope::point));
    const std::vector<double> inclusive = database.summary_values(*metric.sum(Scope::execution));
    for (std::size_t context = 1; context < expected.size(); ++context)
      expected[index_of(database.contexts()[context].parent)] += inclusive[context];
    for (std::size_t context = 0; context < expected.size(); ++context)
      ASSERT_NEAR(inclusive[context], expected[context], expected[context] * 1e-12);
  }
}

TEST_P(RandomJob, ContextsAndSummariesHoldWhatTheProfilesDo) {
  const Database database(scratch / "db");
  for (const Metric& metric : database.metrics()) {
    for (const Summary& summary : metric.summaries) {
      const InstanceId instance = *metric.instance(summary.scope);
      for (std::size_t position = 0; position < database.contexts().size(); position += 3) {
        const auto context = id_at<ContextId>(position);
        std::vector<double> by_profile, by_context(database.profile_count() - 1);
        for_each_profile([&](ProfileId id, const auto&, const auto&) {
          by_profile.push_back(database.value(id, context, instance));
        });
        for (const auto& [profile, value] : database.values_at(context, instance))
          by_context[index_of(profile) - 1] = value;
        ASSERT_EQ(by_context, by_profile);

        double expected = 0;
        for (const double value : by_profile) expected += summary.formula == "($$^2)" ? value * value : value;
        if (summary.combine == Combine::min)
          expected = *std::min_element(by_profile.begin(), by_profile.end());
        if (summary.combine == Combine::max)
          expected = *std::max_element(by_profile.begin(), by_profile.end());
        ASSERT_DOUBLE_EQ(database.summary_value(context, summary.id), expected) << summary.formula;
      }
    }
  }
}

TEST_P(RandomJob, TracesKeepTheirTimesAndTheirIdleness) {
  const Database database(scratch / "db");
  for_each_profile([&](ProfileId id, const measurement::Process&, const measurement::Profile& profile) {
    std::vector<std::pair<std::uint64_t, bool>> expected, found;
    for (const auto& [time, node] : profile.trace) {
      if (node != 0 || expected.empty() || !expected.back().second) expected.emplace_back(time, node == 0);
    }
    const Trace trace = database.trace(id);
    for (std::size_t index = 0; index < trace.size(); ++index)
      found.emplace_back(trace[index].time_ns, trace[index].context == ContextId::root);
    EXPECT_EQ(found, expected);
    EXPECT_LE(database.trace_begin_ns(), found.front().first);
    EXPECT_GE(database.trace_end_ns(), found.back().first);
  });
}

TEST_P(RandomJob, BytesDoNotDependOnThreadsRanksOrMemory) {
  const auto expected = files_in(scratch / "db");
  settings.force = true;
  for (const auto& [threads, members, memory] :
       {std::tuple(4, 1, 1 << 20), {1, 3, 5000}, {2, 6, 1}, {3, 13, 100'000}}) {
    settings.threads = threads;
    settings.memory = memory;
    build(scratch / "m", scratch / "db", settings, members);
    EXPECT_TRUE(files_in(scratch / "db") == expected) << threads << " threads, " << members << " members";
  }
}

TEST_P(RandomJob, TheLegacyFormReadsBackWithTheSameTotals) {
  const Database original(scratch / "db");
  std::filesystem::create_directory(scratch / "legacy");
  for (const auto& entry : std::filesystem::directory_iterator(scratch / "db")) {
    if (entry.path().extension() == ".xml" || entry.path().extension() == ".metric-db")
      copy(entry.path(), scratch / "legacy");
  }
  build(scratch / "legacy", scratch / "again");
  const Database again(scratch / "again");
  for (const Metric& metric : again.metrics()) {
    const auto same = std::find_if(original.metrics().begin(), original.metrics().end(),
                                   [&](const Metric& other) { return other.name == metric.name; });
    ASSERT_NE(same, original.metrics().end()) << metric.name;
    const Statistics expected = original.statistics(ContextId::root, *same->instance(Scope::execution));
    const Statistics found = again.statistics(ContextId::root, *metric.instance(Scope::execution));
    EXPECT_NEAR(found.sum, expected.sum, expected.sum * 1e-9);
    EXPECT_NEAR(found.max, expected.max, expected.max * 1e-9);
  }
  EXPECT_GE(again.metrics().size(), 2U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomJob, ::testing::Range(0U, 6U));

}  // namespace
}  // namespace sonde::testing
