#include "prof-db/merge/runs.hpp"

#include <gtest/gtest.h>

namespace sonde::prof {
namespace {

using Launches = std::vector<std::size_t>;

Launches launches_of(std::vector<RankStart> starts) {
  std::vector<RankStart*> pointers;
  pointers.reserve(starts.size());
  for (RankStart& start : starts) pointers.push_back(&start);
  number_launches(pointers);
  Launches launches;
  for (const RankStart& start : starts) launches.push_back(start.launch);
  return launches;
}

TEST(Launches, RanksThatAreInStepNeedNoCommonClock) {
  EXPECT_EQ(launches_of({{0, 1, 10, 20}, {0, 2, 30, 40}, {1, 1, 910, 920}, {1, 2, 930, 940}}),
            (Launches{0, 1, 0, 1}));
}

TEST(Launches, ARankThatMissedTheFirstMayBeFirstInTheSecond) {
  EXPECT_EQ(launches_of({{0, 1, 10, 12}, {2, 1, 50, 90}, {1, 1, 51, 90}, {0, 2, 52, 90}}),
            (Launches{0, 1, 1, 1}));
}

TEST(Launches, APartialOneBorrowsNoRanksFromTheOneBefore) {
  EXPECT_EQ(launches_of({{0, 1, 10, 40}, {1, 1, 11, 40}, {2, 1, 30, 40}, {0, 2, 41, 42}}),
            (Launches{0, 0, 0, 1}));
}

TEST(Launches, SeveralPartialOnes) {
  EXPECT_EQ(
      launches_of(
          {{0, 1, 10, 11}, {0, 2, 20, 21}, {1, 1, 20, 21}, {2, 1, 30, 40}, {0, 3, 31, 40}, {1, 2, 31, 40}}),
      (Launches{0, 1, 1, 2, 2, 2}));
}

}  // namespace
}  // namespace sonde::prof
