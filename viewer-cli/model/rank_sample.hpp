#pragma once

// The summary of a large job is made from a database of some of its ranks: see common/schema/rank_sample.hpp.
// These give its sums for the whole job. Of any other database they give the plain sums.

#include <optional>
#include <span>
#include <vector>

#include "common/schema/rank_sample.hpp"
#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

bool is_sample(const Experiment& experiment);

// These three are empty unless it is a sample.
std::optional<schema::sample::JobRow> whole_job(const Experiment& experiment);
std::vector<schema::sample::RankRow> sampled_ranks(const Experiment& experiment);
Numbers ranks_with_fate(const Experiment& experiment, std::string_view fate);

// The experiment's metrics, with the job's totals and counts of samples. Those are exact.
std::vector<Metric> job_metrics(const Experiment& experiment);

// Of one value for each of the analysis's threads. Ranks are weighted so that the metric's total is exact.
double job_sum(const Analysis& analysis, std::span<const double> values, std::size_t metric);
// The same, of one value for each profile of the database.
double job_sum_of_profiles(const Analysis& analysis, std::span<const double> values, std::size_t metric);
double job_cost(const Analysis& analysis, const Extent& extent, std::size_t metric);
double job_total(const Analysis& analysis, std::size_t metric);
inline double job_total(const Analysis& analysis) { return job_total(analysis, analysis.primary()); }

}  // namespace sonde::viewer
