#include "viewer-cli/model/sampling_error.hpp"

#include <algorithm>
#include <cmath>

#include "viewer-cli/model/visits.hpp"

namespace sonde::viewer {

// A cost is uncertain by its two ends on each thread and, if it is entered repeatedly, by its binomial share
// of the stretch that holds it (see visits.hpp). It is never worse known than a Poisson count.
std::vector<double> inclusive_variances(const Analysis& analysis, const std::vector<double>& costs,
                                        double sample, std::size_t threads) {
  const CallTree& tree = analysis.tree();
  const std::vector<Node> stretches = stretches_of(analysis);
  // What lies outside a zoom took its share of the samples too.
  const bool is_zoomed = analysis.settings().zoom.has_value();
  std::vector<double> variances(tree.size());
  for (Node node = 0; node < tree.size(); ++node) {
    const double cost = std::max(costs[node], 0.0);
    const double of_ends = std::min(static_cast<double>(threads) * sample * sample / 4, sample * cost);
    const bool is_whole = stretches[node] == node && (node != root_node || !is_zoomed);
    const double others = is_zoomed ? 1 : std::max(1 - share_of(cost, costs[stretches[node]]), 0.0);
    variances[node] = std::min(of_ends + (is_whole ? 0 : sample * cost * others), sample * cost);
  }
  return variances;
}

double sample_seconds(const Experiment& experiment) {
  const std::optional<TimeMetrics>& time = experiment.time;
  if (!time) return experiment.metrics[experiment.clock_metric().value_or(0)].sample_weight;
  return experiment.metrics[(*time)[schema::TimePart::cpu]].sample_weight +
         experiment.metrics[(*time)[schema::TimePart::ready]].sample_weight;
}

double sampling_error(double variance) { return deviations_for_99_9 * std::sqrt(variance); }

}  // namespace sonde::viewer
