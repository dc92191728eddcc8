#include "hpcrun-like/format/time_sums.hpp"

#include <algorithm>
#include <cstdint>

#include "common/schema/time.hpp"

namespace sonde::measurement {
namespace {

using schema::Role;
using schema::TimePart;

bool is_blocked(const Metric& part) {
  return part.name != metric_name(TimePart::cpu) && part.name != metric_name(TimePart::ready);
}

// Appends a metric like `model`, and returns its index.
std::uint32_t define(Process& process, Metric model, std::string_view name, TimeRole time_role, Role role) {
  model.name = name;
  model.time_role = time_role;
  model.role = role;
  model.unit = schema::Unit::seconds;
  process.metrics.push_back(std::move(model));
  return process.metrics.size() - 1;
}

void add_sum(Profile& profile, const std::vector<bool>& is_term, std::uint32_t sum) {
  std::vector<std::uint64_t> by_node(profile.nodes.size());
  for (const Value& value : profile.values) {
    if (is_term[value.metric]) by_node[value.node] += value.amount;
  }
  for (std::uint32_t node = 0; node < by_node.size(); ++node) {
    if (by_node[node] != 0) profile.values.push_back({node, sum, by_node[node]});
  }
  profile.samples_by_metric.resize(is_term.size());
  for (std::size_t metric = 0; metric < is_term.size(); ++metric) {
    if (is_term[metric]) profile.samples_by_metric[sum] += profile.samples_by_metric[metric];
  }
}

}  // namespace

void add_time_sums(Process& process) {
  const auto first = std::ranges::find(process.metrics, TimeRole::part, &Metric::time_role);
  if (first == process.metrics.end()) return;
  const Metric model = *first;  // NOLINT(performance-unnecessary-copy-initialization): the vector grows
  if (std::ranges::count(process.metrics, metric_name(TimePart::cpu), &Metric::name) == 0)
    define(process, model, metric_name(TimePart::cpu), TimeRole::part, Role::cpu_clock);
  const std::uint32_t wall =
      define(process, model, schema::wall_time_metric, TimeRole::sum, Role::wall_clock);
  const std::uint32_t blocked =
      define(process, model, schema::blocked_time_metric, TimeRole::sum, Role::off_cpu);

  std::vector<bool> in_wall;
  std::vector<bool> in_blocked;
  for (const Metric& metric : process.metrics) {
    in_wall.push_back(metric.time_role == TimeRole::part);
    in_blocked.push_back(in_wall.back() && is_blocked(metric));
  }
  for (Profile& profile : process.profiles) {
    add_sum(profile, in_wall, wall);
    add_sum(profile, in_blocked, blocked);
  }
}

}  // namespace sonde::measurement
