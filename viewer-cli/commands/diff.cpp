#include "viewer-cli/commands/diff.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/error.hpp"
#include "viewer-cli/commands/input.hpp"
#include "viewer-cli/findings/changes.hpp"
#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/text/numbers.hpp"
#include "viewer-cli/views/completeness.hpp"
#include "viewer-cli/views/trust.hpp"

namespace sonde::viewer {
namespace {

constexpr double usual_noise = 0.05;
constexpr int failed_status = 2;

// The metric of the same name or, failing that, one clock for another.
std::string counterpart(const Metric& metric, const Experiment& other, const std::string& path) {
  if (other.metric_named(metric.name)) return metric.name;
  const auto alike = std::ranges::find(other.metrics, metric.meaning, &Metric::meaning);
  if (!metric.meaning.empty() && alike != other.metrics.end() && metric.unit != Unit::count)
    return alike->name;
  if (const auto clock = other.clock_metric();
      clock && metric.is_clock() && other.metrics[*clock].unit == metric.unit)
    return other.metrics[*clock].name;
  throw Error(fmt::format("{} has no {} to compare with; it has: {}", path, metric.name,
                          joined(other.metric_names(), ", ")));
}

}  // namespace

std::shared_ptr<const Analysis> open_comparison(const Options& options) {
  const double noise = options.noise.value_or(std::min(usual_noise, options.fail_above.value_or(1)));
  const Scaling scaling = options.scaling.empty()       ? Scaling::none
                          : options.scaling == "strong" ? Scaling::strong
                                                        : Scaling::weak;
  const Settings& given = options.settings;
  if (given.metrics.size() > 1) throw Error("a comparison is of one metric at a time");

  // Frames are hidden and folded in the merged tree, where the screen can undo it.
  Settings each{.metrics = given.metrics,
                .ranks = given.ranks,
                .threads = given.threads,
                .processes = given.processes,
                .zoom = given.zoom,
                .stretch = given.stretch};
  const auto earlier = Input(options.paths[0], options).open();
  const auto later = Input(options.paths[1], options).open();
  // A run with the parts of wall time has both clocks, and so follows one that has only one of them.
  const std::string& earlier_default = earlier->metrics[earlier->default_metric()].name;
  if (each.metrics.empty() && later->time && !earlier->time && schema::is_time_metric(earlier_default))
    each.metrics = {earlier_default};
  const Analysis after(later, each);
  each.metrics = {counterpart(after.metric(), *earlier, options.paths[0])};
  const Analysis before(earlier, each);
  const std::shared_ptr<Comparison> comparison = compare(before, after, scaling, noise);
  comparison->runs[before_metric].warnings = assess(before).warnings;
  comparison->runs[after_metric].warnings = assess(after).warnings;
  comparison->runs[before_metric].flaw = why_incomplete(before, after);
  comparison->runs[after_metric].flaw = why_incomplete(after, before);
  comparison->names_metric = !given.metrics.empty();
  return std::make_shared<Analysis>(comparison, Settings{.formulas = given.formulas,
                                                         .hidden = given.hidden,
                                                         .folded = given.folded,
                                                         .stretch = given.stretch});
}

int judge(const Analysis& comparison, const Options& options) {
  if (!options.fail_above) return 0;
  const Comparison& compared = comparison_of(comparison);
  for (const std::size_t side : {after_metric, before_metric}) {
    if (const std::string& flaw = compared.runs.at(side).flaw; !flaw.empty()) {
      inform(fmt::format("{} is incomplete, so the comparison fails: {}", options.paths[side], flaw));
      return failed_status;
    }
  }
  const auto& [before, after] = compared.runs;
  const bool by_elapsed = !compared.names_metric && compared.has_elapsed();
  const Change total =
      by_elapsed ? Change{.before = before.elapsed, .after = after.elapsed, .error = compared.elapsed_error()}
                 : total_change(comparison);
  // No bytes written is a result, but no time at all is a measurement that failed.
  if (total.after == 0 && total.before != 0 && after.measured().is_clock())
    throw Error(options.paths[1] + " has no samples, so it cannot be judged");
  if (total.amount() - total.error <= *options.fail_above * total.before) return 0;
  inform(fmt::format("{} has {} more {} than {}, which is above the limit of {:g}%", options.paths[1],
                     total.before != 0 ? percent(total.amount() / total.before)
                                       : quantity(total.after, comparison.metric().unit),
                     by_elapsed ? "elapsed time" : after.measured().name, options.paths[0],
                     100 * *options.fail_above));
  return failed_status;
}

}  // namespace sonde::viewer
