#include "viewer-cli/model/unsampled.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/schema/placeholders.hpp"
#include "prof-db/format/database.hpp"
#include "viewer-cli/model/rank_sample.hpp"
#include "viewer-cli/model/sampling_error.hpp"

namespace sonde::viewer {

std::string Unsampled::text(double least) const {
  std::vector<std::string> parts;
  for (const Cause& cause : causes) {
    if (cause.seconds >= least)
      parts.push_back(fmt::format("{} {}", viewer::seconds(cause.seconds), cause.text));
  }
  return joined(parts, ", ");
}

Unsampled find_unsampled(const Analysis& analysis, std::size_t metric) {
  using schema::Placeholder;
  Unsampled unsampled{{{Placeholder::unmeasured_children, "in child processes that left no measurement"},
                       {Placeholder::start_up, "in the loader and constructors"},
                       {Placeholder::kernel, "in the kernel"},
                       {Placeholder::unsampled, "under <not sampled>"}}};
  const Experiment& experiment = analysis.experiment();
  const CallTree& tree = experiment.tree;
  std::vector<Unsampled::Cause*> by_site(tree.sites.size());
  for (std::size_t site = 0; site < by_site.size(); ++site) {
    const auto cause =
        std::ranges::find(unsampled.causes, placeholder_at(tree.sites[site]), &Unsampled::Cause::placeholder);
    if (cause != unsampled.causes.end()) by_site[site] = &*cause;
  }
  std::vector<double> by_profile(experiment.database->profile_count());
  for (Unsampled::Cause& cause : unsampled.causes) {
    if (std::ranges::count(by_site, &cause) == 0) continue;
    std::ranges::fill(by_profile, 0);
    for (Node node = 1; node < tree.size(); ++node) {
      if (by_site[index_of(tree[node].site)] == &cause)
        experiment.add_by_profile(metric, tree[node].context, by_profile);
    }
    cause.seconds = job_sum_of_profiles(analysis, by_profile, metric);
    unsampled.seconds += cause.seconds;
  }
  std::erase_if(unsampled.causes, [](const Unsampled::Cause& cause) { return cause.seconds <= 0; });
  std::ranges::stable_sort(unsampled.causes, std::greater(), &Unsampled::Cause::seconds);
  return unsampled;
}

double not_sampled_in(const CallTree& tree, const std::vector<double>& inclusive) {
  double sum = 0;
  for (Node node = 1; node < tree.size(); ++node) {
    if (placeholder_at(tree.site_at(node)) == schema::Placeholder::unsampled) sum += inclusive[node];
  }
  return sum;
}

double variance_from_not_sampled(double difference, double cost) {
  return std::pow(std::min(std::abs(difference), std::abs(cost)) / deviations_for_99_9, 2);
}

}  // namespace sonde::viewer
