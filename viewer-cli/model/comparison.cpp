#include "viewer-cli/model/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "viewer-cli/model/census.hpp"
#include "viewer-cli/model/matching.hpp"
#include "viewer-cli/model/visits.hpp"

namespace sonde::viewer {
namespace {

constexpr double deviations_for_99_9 = 3.29;

// A cost is uncertain by its two ends on each thread and, if it is entered repeatedly, by its binomial share
// of the stretch that holds it (see visits.hpp). It is never worse known than a Poisson count.
std::vector<double> inclusive_variances(const Analysis& analysis) {
  const auto threads = static_cast<double>(analysis.threads().size());
  const CallTree& tree = analysis.tree();
  const std::vector<double>& costs = analysis.costs().inclusive;
  const double sample = analysis.metric().sample_weight;
  const std::vector<Node> stretches = stretches_of(analysis);
  std::vector<double> variances(tree.size());
  for (Node node = 0; node < tree.size(); ++node) {
    const double cost = std::max(costs[node], 0.0);
    const double of_ends = std::min(threads * sample * sample / 4, sample * cost);
    const bool is_whole = stretches[node] == node && (node != root_node || !analysis.settings().zoom);
    const double stretch = stretches[node] == root_node ? analysis.metric().total : costs[stretches[node]];
    const double of_share = is_whole ? 0 : sample * cost * std::max(1 - share_of(cost, stretch), 0.0);
    variances[node] = std::min(of_ends + of_share, sample * cost);
  }
  return variances;
}

void take_stock(const Analysis& analysis, ComparedRun& run) {
  run.experiment = analysis.shared_experiment();
  run.metric = analysis.primary();
  run.total = analysis.total();
  run.ranks = take_census(analysis).ranks;
  const std::vector<double> totals = analysis.by_thread(analysis.tree().whole(), analysis.primary());
  // A library's helper threads come and go from run to run, and take no part in the work.
  run.threads = std::ranges::count_if(
      totals, [&](double total) { return total * static_cast<double>(totals.size()) >= 0.05 * run.total; });
}

}  // namespace

double sampling_error(double variance) { return deviations_for_99_9 * std::sqrt(variance); }

bool Comparison::is_real(double before, double after, double error) const {
  const double change = std::abs(without_residue(after - before, before));
  return change > error && change > noise * std::abs(before);
}

double Comparison::scaling_loss(Scaling kind) const {
  const auto cost = [kind](const ComparedRun& run) {
    return kind == Scaling::weak ? share_of(run.total, static_cast<double>(run.units)) : run.total;
  };
  return share_of(cost(runs[1]) - cost(runs[0]), cost(runs[1]));
}

std::shared_ptr<const Experiment> compare(const Analysis& before, const Analysis& after,
                                          Comparison comparison) {
  const std::array analyses{&before, &after};
  Matching matching = match_trees(before, after);
  auto& [first, second] = comparison.runs;
  take_stock(before, first);
  take_stock(after, second);
  for (std::vector<double>& values : comparison.values) values.resize(matching.tree.size());

  auto experiment = std::make_shared<Experiment>();
  for (const std::size_t side : {before_metric, after_metric}) {
    const Analysis& analysis = *analyses.at(side);
    ComparedRun& run = comparison.runs.at(side);
    run.units = std::max<std::size_t>(first.ranks != second.ranks ? run.ranks : run.threads, 1);
    const double scale = comparison.scaling == Scaling::weak ? 1 / static_cast<double>(run.units) : 1;
    run.sample = analysis.metric().sample_weight * scale;
    const std::vector<double>& costs = analysis.costs().inclusive;
    const std::vector<double> variances = inclusive_variances(analysis);
    for (Node node = 0; node < analysis.tree().size(); ++node) {
      const Node merged = matching.nodes.at(side)[node];
      if (merged == root_node && node != root_node) continue;
      comparison.values.at(side)[merged] += costs[node] * scale;
      comparison.values[variance_metric][merged] += variances[node] * scale * scale;
    }
    experiment->metrics.push_back({.name = side == before_metric ? "before" : "after",
                                   .unit = analysis.metric().unit,
                                   .total = run.total * scale});
  }
  experiment->metrics.push_back({.name = "variance", .unit = Unit::ratio});
  experiment->database = after.experiment().database;
  experiment->title = before.experiment().title + " → " + after.experiment().title;
  experiment->tree = std::move(matching.tree);
  experiment->comparison = std::make_shared<Comparison>(std::move(comparison));
  return experiment;
}

Settings comparison_settings(const Comparison& comparison, Settings settings) {
  std::vector<std::string> formulas{"change = after - before",
                                    fmt::format("error = {} * sqrt(variance)", deviations_for_99_9)};
  if (comparison.scaling != Scaling::none)
    formulas.emplace_back("loss (%) = 100 * (after - before) / total(after)");
  formulas.insert(formulas.end(), settings.formulas.begin(), settings.formulas.end());
  return {.metrics = {"before", "after"},
          .formulas = std::move(formulas),
          .hidden = std::move(settings.hidden),
          .folded = std::move(settings.folded)};
}

// An exclusive cost is at worst a random count of samples, and at best as well known as the inclusive costs
// whose difference it is.
Costs variance_costs(const Analysis& analysis, std::vector<double> inclusive) {
  const CallTree& tree = analysis.tree();
  const auto& [first, second] = analysis.experiment().comparison->runs;
  const Costs &before = analysis.costs(before_metric), &after = analysis.costs(after_metric);
  std::vector<double> exclusive = inclusive;
  for (Node node = 1; node < tree.size(); ++node) {
    const TreeNode& parent = tree[tree[node].parent];
    if (!is_frame(parent.kind)) exclusive[tree[node].parent] += inclusive[node];
    if (is_frame(tree[node].kind)) exclusive[parent.frame] += inclusive[node];
  }
  for (Node node = 1; node < tree.size(); ++node) {
    exclusive[node] = std::clamp(
        first.sample * before.exclusive[node] + second.sample * after.exclusive[node], 0.0, exclusive[node]);
  }
  return {std::move(inclusive), std::move(exclusive)};
}

}  // namespace sonde::viewer
