#pragma once

// Two runs as one experiment, whose metrics are "before", "after" and the variance of their difference.

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

enum ComparedMetric : std::size_t { before_metric, after_metric, variance_metric };
// The columns that a comparison has, in this order, before any others.
enum ComparisonColumn : std::size_t { before_column, after_column, change_column, error_column };

// Under strong scaling the sum over all ranks should stay the same, and under weak scaling the mean.
enum class Scaling { none, strong, weak };

struct ComparedRun {
  std::shared_ptr<const Experiment> experiment;  // keeps its strings alive
  std::size_t metric = 0;
  std::size_t ranks = 0;
  std::size_t threads = 0;
  std::size_t units = 0;  // of scaling: ranks or, if the runs have equally many, threads
  double total = 0;       // over all of them
  double sample = 0;      // what one adds to the compared values
  std::vector<std::string> warnings;

  const Metric& measured() const { return experiment->metrics[metric]; }
};

struct Comparison {
  std::array<ComparedRun, 2> runs;
  Scaling scaling = Scaling::none;
  double noise = 0;                           // the share by which equal runs may differ
  std::array<std::vector<double>, 3> values;  // inclusive, by metric and context

  // Whether neither sampling nor the noise between runs explains a change.
  bool is_real(double before, double after, double error) const;
  double scaling_loss(Scaling kind) const;
};

// The half-width of the 99.9% interval.
double sampling_error(double variance);

// Compares the first metrics of the two. `comparison` has the options, and each run's warnings.
std::shared_ptr<const Experiment> compare(const Analysis& before, const Analysis& after,
                                          Comparison comparison);

// Adds a comparison's own columns to the user's settings.
Settings comparison_settings(const Comparison& comparison, Settings settings);

// Variances do not subtract, so the exclusive ones have a rule of their own.
Costs variance_costs(const Analysis& analysis, std::vector<double> inclusive);

}  // namespace sonde::viewer
