#include "viewer-cli/model/spending.hpp"

#include <algorithm>
#include <functional>

namespace sonde::viewer {
namespace {

using schema::TimePart;

// One metric, where the frames say one activity.
struct Term {
  std::size_t metric;
  Activity by_frames;
};

std::vector<Term> terms_of(const Analysis& analysis, Activity activity) {
  const std::size_t metric = analysis.primary();
  const std::optional<TimeMetrics>& time = analysis.experiment().time;
  if (!time || !time->holds_time_off_cpu(metric)) return {{metric, activity}};

  std::vector<Term> terms;
  if (activity != Activity::computing) terms.push_back({metric, activity});
  const std::size_t ready = (*time)[TimePart::ready];
  if (metric != time->wall) {
    if (activity == (metric == ready ? Activity::ready : Activity::blocked))
      terms.push_back({metric, Activity::computing});
  } else if (activity == Activity::computing) {
    terms.push_back({(*time)[TimePart::cpu], Activity::computing});
  } else if (activity == Activity::blocked || activity == Activity::ready) {
    terms.push_back({activity == Activity::ready ? ready : time->blocked, Activity::computing});
  }
  return terms;
}

}  // namespace

std::vector<Activity> activities_of(const Experiment& experiment) {
  std::vector<Activity> activities(all_activities.begin(), all_activities.end());
  if (!experiment.time) std::erase(activities, Activity::ready);
  if (std::ranges::none_of(experiment.tree.sites, &Site::spins)) std::erase(activities, Activity::spinning);
  return activities;
}

double spent(const Analysis& analysis, const Extent& extent, Activity activity) {
  double sum = 0;
  for (const auto& [metric, by_frames] : terms_of(analysis, activity))
    sum += analysis.costs(metric).of(analysis.activities().part(extent, by_frames));
  return sum;
}

std::vector<double> spent_by_thread(const Analysis& analysis, const Extent& extent, Activity activity) {
  std::vector<double> sums(analysis.threads().size());
  for (const auto& [metric, by_frames] : terms_of(analysis, activity)) {
    std::ranges::transform(sums, analysis.by_thread(analysis.activities().part(extent, by_frames), metric),
                           sums.begin(), std::plus());
  }
  return sums;
}

}  // namespace sonde::viewer
