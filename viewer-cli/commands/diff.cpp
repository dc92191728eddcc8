#include "viewer-cli/commands/diff.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/commands/input.hpp"
#include "viewer-cli/findings/changes.hpp"
#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/text/choice.hpp"
#include "viewer-cli/views/trust.hpp"

namespace sonde::viewer {
namespace {

constexpr double usual_noise = 0.05;
constexpr int slower_status = 2;

// The metric of the same name or, failing that, one clock for another.
std::string counterpart(const Metric& metric, const Experiment& other, const std::string& path) {
  if (other.metric_named(metric.name)) return metric.name;
  if (const auto clock = other.clock_metric();
      clock && metric.is_clock() && other.metrics[*clock].unit == metric.unit)
    return other.metrics[*clock].name;
  throw Error(fmt::format("{} has no {} to compare with; it has: {}", path, metric.name,
                          joined(other.metric_names(), ", ")));
}

}  // namespace

std::shared_ptr<const Analysis> open_comparison(const Options& options) {
  constexpr std::array<Named<Scaling>, 2> scalings{{{"strong", Scaling::strong}, {"weak", Scaling::weak}}};
  Comparison comparison{.noise =
                            options.noise.value_or(std::min(usual_noise, options.fail_above.value_or(1)))};
  if (!options.scaling.empty())
    comparison.scaling = choose(scalings, options.scaling, "kind of scaling").value;
  const Settings& given = options.settings;
  if (given.metrics.size() > 1) throw Error("a comparison is of one metric at a time");

  // Frames are hidden and folded in the merged tree, where the screen can undo it.
  Settings each{.metrics = given.metrics,
                .ranks = given.ranks,
                .threads = given.threads,
                .processes = given.processes,
                .zoom = given.zoom};
  const auto earlier = Input(options.paths[0], options.converter).open();
  const Analysis after(Input(options.paths[1], options.converter).open(), each);
  each.metrics = {counterpart(after.metric(), *earlier, options.paths[0])};
  const Analysis before(earlier, each);
  comparison.runs[before_metric].warnings = assess(before).warnings;
  comparison.runs[after_metric].warnings = assess(after).warnings;
  Settings settings = comparison_settings(comparison, given);
  return std::make_shared<Analysis>(compare(before, after, std::move(comparison)), std::move(settings));
}

int judge(const Analysis& comparison, const Options& options) {
  if (!options.fail_above) return 0;
  const Change total = total_change(comparison);
  // A run that crashed at once must not pass for a fast one.
  if (total.after == 0 && total.before != 0)
    throw Error(options.paths[1] + " has no samples, so it cannot be judged");
  if (total.amount() - total.error <= *options.fail_above * total.before) return 0;
  inform(fmt::format("{} costs {} more than {}, which is above the limit of {:g}%", options.paths[1],
                     total.before != 0 ? percent(total.amount() / total.before)
                                       : quantity(total.after, comparison.metric().unit),
                     options.paths[0], 100 * *options.fail_above));
  return slower_status;
}

}  // namespace sonde::viewer
