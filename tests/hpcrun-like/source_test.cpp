#include "hpcrun-like/handler/source.hpp"

#include <gtest/gtest.h>

namespace sonde::runtime {
namespace {

TEST(Multiplexing, ScalesByTheShareOfTimeRunning) {
  EXPECT_EQ(scale_multiplexed(1000, 400, 100), 4000U);
  EXPECT_EQ(scale_multiplexed(1000, 400, 400), 1000U);
  EXPECT_EQ(scale_multiplexed(1ULL << 60, 1ULL << 62, 1ULL << 61), 1ULL << 61);
  EXPECT_EQ(scale_multiplexed(0, 400, 0), 0U);
}

}  // namespace
}  // namespace sonde::runtime
