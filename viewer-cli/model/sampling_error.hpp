#pragma once

// How well samples tell a cost.

#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

inline constexpr double deviations_for_99_9 = 3.29;

// By node, of inclusive costs that were sampled on so many threads, where a sample adds `sample`.
std::vector<double> inclusive_variances(const Analysis& analysis, const std::vector<double>& costs,
                                        double sample, std::size_t threads);

// The wall time of a thread that one sample stands for.
double sample_seconds(const Experiment& experiment);

// The half-width of the 99.9% interval.
double sampling_error(double variance);

}  // namespace sonde::viewer
