#include "prof-db/merge/metric_set.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace sonde::prof {
namespace {

// Four scopes times five statistics of each must have 16-bit ids.
constexpr std::size_t most_metrics = 3000;

// Where files disagree on what cannot be added up, the least wins.
auto presentation(auto& metric) {
  return std::tie(metric.formula, metric.position, metric.visibility, metric.description, metric.event,
                  metric.format, metric.show_percent);
}

}  // namespace

std::vector<std::uint16_t> MetricSet::absorb(std::span<const Metric> metrics) {
  std::vector<std::uint16_t> positions;
  positions.reserve(metrics.size());
  for (const Metric& metric : metrics) {
    const auto [place, is_new] = positions_.try_emplace(metric.name, metrics_.size());
    positions.push_back(place->second);
    if (is_new) {
      metrics_.push_back(metric);
      if (metrics_.size() > most_metrics) throw Error("the profiles have more than 3,000 different metrics");
      continue;
    }
    Metric& known = metrics_[place->second];
    known.samples += metric.samples;
    known.sampled |= metric.sampled;
    known.multiplexed |= metric.multiplexed;
    std::tie(known.role, known.unit) =
        std::max({std::pair(known.role, known.unit), std::pair(metric.role, metric.unit)});
    if (presentation(metric) < presentation(known)) presentation(known) = presentation(metric);
  }
  return positions;
}

Metrics::Metrics(std::vector<Metric> metrics) {
  std::sort(metrics.begin(), metrics.end(), [](const Metric& a, const Metric& b) {
    return std::tie(a.position, a.name) < std::tie(b.position, b.name);
  });
  for (Metric& metric : metrics) (metric.formula.empty() ? measured : derived).push_back(std::move(metric));
}

}  // namespace sonde::prof
