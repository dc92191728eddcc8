#include "viewer-cli/model/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "viewer-cli/model/breakdown.hpp"
#include "viewer-cli/model/merged_tree.hpp"
#include "viewer-cli/model/spending.hpp"
#include "viewer-cli/model/sums.hpp"
#include "viewer-cli/model/unsampled.hpp"

namespace sonde::viewer {
namespace {

void take_stock(const Analysis& analysis, ComparedRun& run) {
  run.experiment = analysis.shared_experiment();
  run.metric = analysis.primary();
  run.total = analysis.total();
  run.settings = analysis.settings();
  run.size = size_of(analysis);
  run.elapsed = elapsed_seconds(analysis);
}

std::vector<Column> columns_of(const Comparison& comparison) {
  using Role = Column::Role;
  const Unit unit = comparison.metrics[before_metric].unit;
  std::vector<Column> columns{{.name = "before", .unit = unit, .metric = before_metric, .role = Role::before},
                              {.name = "after",
                               .unit = comparison.metrics[after_metric].unit,
                               .metric = after_metric,
                               .role = Role::after}};
  const auto derive = [&](const char* name, Unit its_unit, const std::string& definition, Role role) {
    Column& column =
        columns.emplace_back(Column{.name = name, .unit = its_unit, .definition = definition, .role = role});
    column.formula.emplace(definition,
                           [&](const std::string& metric) { return comparison.find_metric(metric); });
  };
  derive("change", unit, "after - before", Role::change);
  derive("error", unit, fmt::format("{} * sqrt(variance)", deviations_for_99_9), Role::of_change);
  if (comparison.scaling != Scaling::none)
    derive("loss (%)", Unit::ratio, "100 * (after - before) / total(after)", Role::of_change);
  return columns;
}

}  // namespace

bool Comparison::is_real(double before, double after, double error) const {
  const double change = std::abs(without_residue(after - before, before));
  return change > error && change > noise * std::abs(before);
}

double Comparison::elapsed_error() const {
  double variance = 0;
  for (const ComparedRun& run : runs) {
    const double sample = share_of(sample_seconds(*run.experiment), static_cast<double>(run.size.ranks));
    if (run.settings.zoom) variance += sample * run.elapsed;
  }
  return sampling_error(variance);
}

double Comparison::scaling_loss(Scaling kind) const {
  const auto cost = [kind](const ComparedRun& run) {
    return kind == Scaling::weak ? share_of(run.total, static_cast<double>(run.units)) : run.total;
  };
  return share_of(cost(runs[1]) - cost(runs[0]), cost(runs[1]));
}

std::shared_ptr<Comparison> compare(const Analysis& before, const Analysis& after, Scaling scaling,
                                    double noise) {
  auto made = std::make_shared<Comparison>();
  Comparison& comparison = *made;
  comparison.scaling = scaling;
  comparison.noise = noise;
  const RunPair analyses{&before, &after};
  MergedTree merged = merge_trees(analyses, match_sites(analyses, Detail::loops));
  auto& [first, second] = comparison.runs;
  take_stock(before, first);
  take_stock(after, second);
  if (!has_only_sums(*first.experiment) && !has_only_sums(*second.experiment))
    comparison.unit = scaling_unit(std::array{first.size, second.size});
  for (std::vector<double>& values : comparison.merged) values.resize(merged.tree.size());

  for (const std::size_t side : {before_metric, after_metric}) {
    const Analysis& analysis = *analyses.at(side);
    ComparedRun& run = comparison.runs.at(side);
    run.units = units_in(run.size, comparison.unit);
    const double scale = comparison.scaling == Scaling::weak ? 1 / static_cast<double>(run.units) : 1;
    run.sample = analysis.metric().sample_weight * scale;
    if (comparison.has_time_parts()) {
      for (const Activity activity : all_activities)
        run.by_activity.at(index_of(activity)) = spent(analysis, analysis.tree().whole(), activity) * scale;
    }
    const std::vector<double>& costs = analysis.costs().inclusive;
    run.not_sampled = not_sampled_in(analysis.tree(), costs) * scale;
    const std::vector<double> variances =
        inclusive_variances(analysis, costs, analysis.metric().sample_weight, analysis.threads().size());
    for (Node node = 0; node < analysis.tree().size(); ++node) {
      const Node target = merged.nodes[side][node];
      if (target == root_node && node != root_node) continue;
      comparison.merged.at(side)[target] += costs[node] * scale;
      comparison.merged[variance_metric][target] += variances[node] * scale * scale;
    }
    comparison.metrics.push_back({.name = side == before_metric ? "before" : "after",
                                  .unit = analysis.metric().unit,
                                  .total = run.total * scale});
  }
  for (Node node = 1; node < merged.tree.size(); ++node) {
    comparison.merged[variance_metric][node] += variance_from_not_sampled(
        second.not_sampled - first.not_sampled,
        std::max(comparison.merged[before_metric][node], comparison.merged[after_metric][node]));
  }
  comparison.metrics.push_back({.name = "variance", .unit = Unit::ratio});
  comparison.database = after.experiment().database;
  comparison.title = before.experiment().title + " → " + after.experiment().title;
  comparison.tree = std::move(merged.tree);
  comparison.own_columns = columns_of(comparison);
  return made;
}

// Variances do not subtract. An exclusive cost is at worst a random count of samples, and at best as well
// known as the inclusive costs whose difference it is.
Costs Comparison::costs(const Analysis& analysis, std::size_t metric, std::vector<double> inclusive) const {
  if (metric != variance_metric) return Experiment::costs(analysis, metric, std::move(inclusive));
  const CallTree& tree = analysis.tree();
  const auto& [first, second] = runs;
  const Costs &before = analysis.costs(before_metric), &after = analysis.costs(after_metric);
  std::vector<double> exclusive = inclusive;
  for (Node node = 1; node < tree.size(); ++node) {
    const TreeNode& parent = tree[tree[node].parent];
    if (!is_frame(parent.kind)) exclusive[tree[node].parent] += inclusive[node];
    if (is_frame(tree[node].kind)) exclusive[parent.frame] += inclusive[node];
  }
  for (Node node = 1; node < tree.size(); ++node) {
    const double of_count = first.sample * before.exclusive[node] + second.sample * after.exclusive[node];
    const double of_gaps = variance_from_not_sampled(second.not_sampled - first.not_sampled,
                                                     std::max(before.exclusive[node], after.exclusive[node]));
    exclusive[node] = std::clamp(of_count + of_gaps, 0.0, exclusive[node]);
  }
  return {std::move(inclusive), std::move(exclusive)};
}

}  // namespace sonde::viewer
