#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "viewer-cli/views/figures/figures.hpp"
#include "viewer-cli/views/ranks.hpp"

namespace sonde::viewer {
namespace {

Chart chart_of_members(const Distribution& distribution, Unit unit, std::string title,
                       const std::vector<std::size_t>& members) {
  Chart chart{.title = std::move(title), .unit = unit};
  for (const std::size_t member : members) chart.labels.push_back(distribution.label(member));
  const std::span<const Distribution::Measure> measures = distribution.measures();
  for (const Distribution::Measure& measure : measures.subspan(measures.size() > 1 ? 1 : 0)) {
    Chart::Layer& layer =
        chart.layers.emplace_back(measure.activity ? layer_of(*measure.activity) : Chart::Layer());
    for (const std::size_t member : members) layer.values.push_back(measure.spread.members[member].value);
  }
  return chart;
}

// Of each `block` neighbours the one farthest from the mean, since a mean of theirs would hide it.
std::vector<std::size_t> outliers_by_block(const Spread& spread, std::size_t block) {
  const auto distance = [&](std::size_t member) {
    return std::abs(spread.members[member].value - spread.mean);
  };
  std::vector<std::size_t> chosen;
  for (std::size_t member = 0; member < spread.members.size(); ++member) {
    if (member % block == 0) chosen.push_back(member);
    if (distance(member) > distance(chosen.back())) chosen.back() = member;
  }
  return chosen;
}

}  // namespace

Chart::Layer layer_of(Activity activity) {
  switch (activity) {
    case Activity::in_mpi: return {"MPI", Tone::mpi};
    case Activity::in_openmp: return {"OpenMP's runtime", Tone::openmp};
    case Activity::blocked: return {"blocked", Tone::blocked};
    case Activity::ready: return {"with no core", Tone::ready};
    case Activity::spinning: return {"spinning", Tone::spinning};
    default: return {"computing", Tone::computing};
  }
}

void show_distribution(const Distribution& distribution, const Metric& metric, std::size_t shown,
                       Illustrated& page) {
  constexpr std::size_t most_columns = 250;
  const Distribution::Measure& plotted = distribution.measures()[distribution.plotted()];
  const std::string_view noun = grouping_name(plotted.spread.grouping);
  const std::size_t count = distribution.size();
  const Unit unit = metric.unit;
  const std::string each = fmt::format("{} of each {}", metric.name, noun);
  std::vector<std::size_t> listed(shown);
  if (shown == count) {
    std::iota(listed.begin(), listed.end(), 0);
    return page.bars(chart_of_members(distribution, unit, each, listed));
  }
  const std::size_t block = (count - 1) / most_columns + 1;
  page.columns(chart_of_members(distribution, unit,
                                block == 1 ? each
                                           : fmt::format("{}: of each {}, the farthest from the mean",
                                                         metric.name, counted(block, noun)),
                                outliers_by_block(plotted.spread, block)));
  page.plots(distribution.plots(page.width()), 0);
  const std::size_t last_rows = shown / 4;
  for (std::size_t row = 0; row < shown; ++row)
    listed[row] = distribution.member_at(row < shown - last_rows ? row : count - shown + row);
  const std::string what = plotted.activity ? ": " + layer_of(*plotted.activity).name : "";
  page.bars(chart_of_members(distribution, unit, "The most and the least" + what, listed));
}

}  // namespace sonde::viewer
