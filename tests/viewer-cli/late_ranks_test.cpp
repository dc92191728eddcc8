// Findings and efficiencies from the replay, on simulated jobs.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/prof-db/building.hpp"
#include "tests/prof-db/simulated_job.hpp"
#include "tests/support/paths.hpp"
#include "viewer-cli/findings/findings.hpp"
#include "viewer-cli/topics/mpi/efficiency.hpp"

namespace sonde::viewer {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::SimulatedJob;

class LateRanks : public ::testing::Test {
 protected:
  static constexpr std::uint32_t ranks = 4, steps = 100;

  // The seconds are those of the whole run.
  void compute(std::uint32_t rank, const std::string& function, double seconds) {
    job.compute(rank, function, seconds / steps);
  }
  void all_compute(const std::string& function, double seconds) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) compute(rank, function, seconds);
  }

  void run(const std::function<void(std::uint32_t step)>& step, std::vector<std::uint32_t> absent = {}) {
    for (std::uint32_t number = 0; number < steps; ++number) {
      step(number);
      job.collective(SimulatedJob::Kind::all_to_all);
    }
    testing::build(job.inputs({.ranks_on_host = ranks, .absent = std::move(absent)}), scratch / "db");
    analysis.emplace(open_experiment(scratch / "db"), Settings{});
    findings = find_problems(*analysis);
  }

  // "imbalance in solve on 1: 2.00 s" for each that promises a saving.
  std::vector<std::string> savings() const {
    std::vector<std::string> texts;
    for (const Finding& finding : findings) {
      if (finding.kind.has_saving)
        texts.push_back(std::string(finding.kind.name) + " in " + name_of(finding) + " on " +
                        ranges_text(finding.ranks) + ": " + seconds(finding.seconds));
    }
    return texts;
  }
  std::string name_of(const Finding& finding) const {
    return analysis->tree().site(finding.function).short_name();
  }

  SimulatedJob job{ranks};
  testing::ScratchDirectory scratch;
  std::optional<Analysis> analysis;
  std::vector<Finding> findings;
};

TEST_F(LateRanks, AnImbalanceIsOneFindingWithItsWaitsAsEvidence) {
  run([&](std::uint32_t) {
    all_compute("refine", 2);
    compute(1, "refine", 4);
    all_compute("smooth", 4);
  });
  ASSERT_THAT(savings(), ElementsAre("imbalance in refine on 1: 3.00 s"));
  EXPECT_THAT(findings[0].detail, HasSubstr("MPI_Allreduce"));
  const Efficiency efficiency = *efficiency_of(*analysis);
  EXPECT_NEAR(efficiency.parallel(), 0.7, 1e-3);
  EXPECT_NEAR(efficiency.load_balance(), 0.7, 1e-3);
  EXPECT_NEAR(*efficiency.serialisation(), 1, 1e-3);
  EXPECT_NEAR(*efficiency.transfer(), 1, 1e-3);
}

TEST_F(LateRanks, OneThatMovesIsADelayAndNotBlamedOnWhatRunsWhileOthersWait) {
  run([&](std::uint32_t step) {
    all_compute("refine", 2);
    compute(step % ranks, "refine", 4);
    all_compute("smooth", 4);
  });
  EXPECT_THAT(savings(), ElementsAre("delay in refine on 0-3: 3.00 s"));
  EXPECT_NEAR(efficiency_of(*analysis)->load_balance(), 1, 1e-3);
  EXPECT_NEAR(*efficiency_of(*analysis)->serialisation(), 0.7, 1e-3);
}

TEST_F(LateRanks, AreFoundThoughAllLackTheirCoresForMostOfTheTime) {
  run([&](std::uint32_t step) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      const double seconds = rank == step % ranks ? 3 : 2;
      compute(rank, "refine", seconds);
      job.lack_core(rank, "refine", 9 * seconds / steps);
    }
  });
  EXPECT_THAT(savings(), ::testing::Contains("delay in refine on 0-3: 750 ms"));
}

TEST_F(LateRanks, FunctionsThatAreSlowTogetherAreOneCauseAndOthersAreNot) {
  run([&](std::uint32_t) {
    all_compute("forces", 2);
    compute(2, "forces", 4);
    all_compute("neighbours", 1);
    compute(2, "neighbours", 2);
    job.collective(SimulatedJob::Kind::all_to_all);
    compute(0, "output", 2);
  });
  EXPECT_THAT(savings(), ElementsAre("imbalance in forces on 2: 4.50 s", "serial in output on 0: 1.50 s"));
}

TEST_F(LateRanks, DifferentWorkOfEqualLengthIsNoFinding) {
  run([&](std::uint32_t) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      compute(rank, "refine", rank % 2 == 0 ? 6 : 2);
      compute(rank, "smooth", rank % 2 == 0 ? 2 : 5.9);
    }
  });
  EXPECT_THAT(savings(), IsEmpty());
}

TEST_F(LateRanks, HotCodeOffTheCriticalPathIsNoFinding) {
  run([&](std::uint32_t) {
    compute(0, "solve", 10);
    for (std::uint32_t rank = 1; rank < ranks; ++rank) compute(rank, "aside", 8);
  });
  ASSERT_FALSE(findings.empty());
  for (const Finding& finding : findings) {
    EXPECT_NE(name_of(finding), "aside") << finding.headline;
    if (finding.kind.has_saving) {
      EXPECT_LE(finding.seconds, 10 - 8 + 1e-3);
    }
  }
}

TEST_F(LateRanks, AnAbsentRankIsStatedAndLeavesTheTotals) {
  run(
      [&](std::uint32_t) {
        all_compute("refine", 2);
        compute(1, "refine", 3);
      },
      {3});
  EXPECT_THAT(savings(), ElementsAre("imbalance in refine on 1: 2.00 s"));
  EXPECT_FALSE(read_replay(*analysis)->path);
  EXPECT_THAT(read_replay(*analysis)->caveats.front(), HasSubstr("1 rank left no record"));
}

}  // namespace
}  // namespace sonde::viewer
