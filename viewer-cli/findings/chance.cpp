// Sampling noise looks like imbalance: at 100 samples a rank, the largest of 512 equal ranks lies 30% above
// their mean. So times are turned back into counts of samples, and compared with an even division of them.
// Two likelihood-ratio tests are made: one for ranks that stand out alone, and one for a spread that is too
// wide as a whole. Timers sample more evenly than chance would, so both err on the side of silence.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "viewer-cli/findings/evidence.hpp"

namespace sonde::viewer {
namespace {

// For each of the two tests, over all the ranks and functions of one report.
constexpr double false_alarms = 0.005;
// Chi-squared needs this many members.
constexpr std::size_t least_for_spread = 8;

double chance_of_exceeding(double deviations) { return std::erfc(deviations / std::sqrt(2.0)) / 2; }

double deviance_term(double seen, double expected) {
  return seen > 0 ? 2 * seen * std::log(seen / expected) : 0;
}

// That one of `members` equals gets `count` of `total` samples, or more.
double chance_of_share(double count, double total, double members) {
  const double expected = total / members;
  if (count <= expected) return 1;
  return chance_of_exceeding(std::sqrt(
      std::max(0.0, deviance_term(count, expected) + deviance_term(total - count, total - expected))));
}

// That chi-squared reaches `statistic`, by Wilson and Hilferty's approximation.
double chance_of_spread(double statistic, double freedom) {
  const double variance = 2 / (9 * freedom);
  return chance_of_exceeding((std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance));
}

}  // namespace

Excess excess_beyond_chance(std::span<const double> times, double sample, std::size_t tests) {
  const auto members = static_cast<double>(times.size());
  const double sum = std::reduce(times.begin(), times.end());
  if (times.size() < 2 || sum <= 0 || sample <= 0) return {};
  Excess excess{.mean = sum / members};
  const double largest = *std::ranges::max_element(times);
  const double allowed = false_alarms / static_cast<double>(tests);

  double squares = 0, slow_sum = 0;
  for (std::size_t index = 0; index < times.size(); ++index) {
    const double above = times[index] - excess.mean;
    squares += above * above;
    if (above >= (largest - excess.mean) / 3 &&
        chance_of_share(times[index] / sample, sum / sample, members) * members < allowed) {
      excess.slow.push_back(index);
      slow_sum += times[index];
    }
  }
  const double noise = sample * excess.mean;  // the variance that chance gives
  if (!excess.slow.empty()) {
    // The largest of many slow ones also owes something to chance.
    const auto count = static_cast<double>(excess.slow.size());
    excess.seconds =
        std::max(slow_sum / count, largest - std::sqrt(2 * std::log(count) * sample * largest)) - excess.mean;
  } else if (times.size() >= least_for_spread && excess.mean >= least_samples * sample &&
             chance_of_spread(squares / noise, members - 1) < allowed) {
    excess.seconds = (largest - excess.mean) * (1 - noise * (members - 1) / squares);
    for (std::size_t index = 0; index < times.size(); ++index) {
      if (times[index] - excess.mean >= (largest - excess.mean) * 2 / 3) excess.slow.push_back(index);
    }
  }
  std::ranges::stable_sort(excess.slow, std::greater(), [&](std::size_t index) { return times[index]; });
  return excess;
}

}  // namespace sonde::viewer
