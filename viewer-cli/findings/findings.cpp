#include "viewer-cli/findings/findings.hpp"

#include "viewer-cli/findings/finders.hpp"
#include "viewer-cli/model/sums.hpp"
#include "viewer-cli/topics/hangs/topic.hpp"
#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

std::optional<std::size_t> clock_for_findings(const Analysis& analysis) {
  const auto tells_seconds = [&](std::size_t index) {
    const Metric& metric = analysis.experiment().metrics[index];
    return metric.is_clock() && metric.total > 0 && seconds_per_unit(metric, analysis.run()) > 0;
  };
  // Only time on a CPU makes code hot or work uneven, so wall time is taken part by part.
  const std::optional<TimeMetrics>& time = analysis.experiment().time;
  if (time && (time->includes(analysis.primary()) || !tells_seconds(analysis.primary())))
    return (*time)[schema::TimePart::cpu];
  if (tells_seconds(analysis.primary())) return analysis.primary();
  const std::optional<std::size_t> usual = analysis.experiment().clock_metric();
  return usual && tells_seconds(*usual) ? usual : std::nullopt;
}

std::vector<Finding> find_problems(const Analysis& analysis) {
  const std::optional<std::size_t> clock = clock_for_findings(analysis);
  const std::size_t metric = clock.value_or(analysis.primary());
  const Settings& settings = analysis.settings();
  std::optional<Analysis> remade;
  if (settings.prunes() || analysis.primary() != metric) {
    remade.emplace(analysis.shared_experiment(),
                   Settings{.metrics = {analysis.experiment().metrics[metric].name},
                            .ranks = settings.ranks,
                            .threads = settings.threads,
                            .processes = settings.processes});
  }
  const Evidence evidence = gather_evidence(remade ? *remade : analysis, clock.has_value());
  std::vector<Finding> found;
  const auto run = [&](std::span<const Finder> finders) {
    for (const Finder& finder : finders) {
      if (!finder.needs_clock || evidence.elapsed > 0) finder.find(evidence, found);
    }
  };
  run(general_finders);
  for (const Topic& topic : all_topics()) run(topic.finders);
  if (has_only_sums(analysis.experiment()))
    std::erase_if(found, [](const Finding& finding) { return finding.kind.has_saving; });
  bound_and_place(evidence, found);
  for (const Topic& topic : all_topics()) {
    if (topic.revise != nullptr && evidence.elapsed > 0) topic.revise(evidence, found);
  }
  found = ranked(found, evidence.least_saving());
  lead_back_to_own_lines(evidence, found);
  put_kill_first(found);
  put_deadlocks_first(analysis, found);
  return found;
}

}  // namespace sonde::viewer
