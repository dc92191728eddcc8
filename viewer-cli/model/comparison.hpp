#pragma once

// Two runs as one experiment, whose metrics are "before", "after" and the variance of their difference.

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/model/run_size.hpp"
#include "viewer-cli/model/sampling_error.hpp"

namespace sonde::viewer {

enum ComparedMetric : std::size_t { before_metric, after_metric, variance_metric };
// The columns that a comparison has, in this order, before any others.
enum ComparisonColumn : std::size_t { before_column, after_column, change_column, error_column };

struct ComparedRun {
  std::shared_ptr<const Experiment> experiment;  // keeps its strings alive
  Settings settings;
  std::size_t metric = 0;
  RunSize size;
  double elapsed = 0;     // 0 if it is not known
  std::size_t units = 0;  // of scaling
  double total = 0;       // over all of them
  double sample = 0;      // what one adds to the compared values
  double not_sampled = 0;
  std::array<double, all_activities.size()> by_activity{};  // of the compared values
  std::vector<std::string> warnings;
  std::string flaw;  // why it is incomplete, as in "rank 1 ended early"; empty if it is not

  const Metric& measured() const { return experiment->metrics[metric]; }
};

// It has no threads, and holds its values itself.
struct Comparison final : Experiment {
  std::array<ComparedRun, 2> runs;
  Scaling scaling = Scaling::none;  // that was asked for
  ScalingUnit unit = ScalingUnit::none;
  bool names_metric = false;                  // the user chose it
  double noise = 0;                           // the share by which equal runs may differ
  std::array<std::vector<double>, 3> merged;  // inclusive values, by metric and context

  // Whether neither sampling nor the noise between runs explains a change.
  bool is_real(double before, double after, double error) const;
  // Under strong scaling the sum over all ranks should stay the same, and under weak scaling the mean.
  double scaling_loss(Scaling kind) const;
  bool has_elapsed() const { return runs[0].elapsed > 0 && runs[1].elapsed > 0; }
  // Of the change in that. It is 0 for whole runs.
  double elapsed_error() const;
  // A run that lacks a rank is no smaller job.
  bool scales() const { return unit != ScalingUnit::none && is_complete(); }
  bool is_complete() const { return runs[0].flaw.empty() && runs[1].flaw.empty(); }

  bool has_time_parts() const override { return runs[0].experiment->time || runs[1].experiment->time; }
  using Experiment::values;
  std::vector<double> values(std::size_t metric) const override { return merged.at(metric); }
  void add_by_profile(std::size_t /*metric*/, database::ContextId /*context*/,
                      std::span<double> /*sums*/) const override {}
  Costs costs(const Analysis& analysis, std::size_t metric, std::vector<double> inclusive) const override;
};

// Compares the first metrics of the two.
std::shared_ptr<Comparison> compare(const Analysis& before, const Analysis& after, Scaling scaling,
                                    double noise);

// For the views that only comparisons have.
inline const Comparison& comparison_of(const Analysis& analysis) {
  return dynamic_cast<const Comparison&>(analysis.experiment());
}

}  // namespace sonde::viewer
