#include "viewer-cli/views/metric_sites.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/error.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

std::vector<SiteCosts> sites_of(const Analysis& analysis, const Source& source) {
  if (!has_any(analysis.experiment(), source))
    throw Error(
        fmt::format("this view needs what -e {} measures, and the database has none of it", source.event));
  std::vector<std::string_view> metrics;
  metrics.reserve(source.measures.size());
  for (const Measure& measure : source.measures) metrics.push_back(measure.metric);
  std::vector<SiteCosts> sites = costs_by_call_site(analysis, metrics);
  std::ranges::stable_sort(sites, std::greater(), &SiteCosts::values);
  return sites;
}

// `ranked_by` is the measure that the derived `share` is of.
Table sites_table(const CallTree& tree, const Source& source, const std::vector<SiteCosts>& sites,
                  std::size_t most, std::size_t ranked_by = 0, double total = 0) {
  constexpr int widest_call = 24;
  TableColumns columns;
  for (const Measure& measure : source.measures)
    columns.emplace_back(std::string(measure.key), unit_of(measure.metric));
  columns = with_site(std::move(columns));
  columns.insert(columns.end(), {"caller", "call", derived("short_caller"), derived("short_call"),
                                 derived("share", Type::share)});
  const auto describe = [&tree, ranked_by, total](const SiteCosts& site) {
    Values values = with_site({site.values.begin(), site.values.end()}, tree, site.site);
    values.insert(
        values.end(),
        {full_name_of(tree, site.caller.function), full_name_of(tree, site.callee),
         site.caller.function != SiteId::root ? site.caller.function_name(tree) : "",
         site.callee != SiteId::root ? fitted_name(tree.site(site.callee).short_name(), widest_call) : "",
         share_of(site.values[ranked_by], total)});
    return values;
  };
  return {"sites", columns, rows_of(sites, most, describe)};
}

void show_section(const Analysis& analysis, const Source& source, Section section,
                  std::vector<SiteCosts> sites, std::size_t most, Report& report) {
  const auto is_missing = [&](std::size_t column) {
    return !analysis.experiment().metric_named(source.measures[column].metric);
  };
  const auto unit = [&](std::size_t column) { return unit_of(source.measures[column].metric); };
  // hpcrun's IO has no times, and its bytes serve as well.
  if (is_missing(section.columns[0]) && unit(section.columns[0]) != Unit::seconds) return;
  std::erase_if(section.columns, is_missing);
  if (section.columns.empty()) return;
  const std::size_t first = section.columns[0];
  std::erase_if(sites, [&](const SiteCosts& site) { return site.values[first] == 0; });
  std::ranges::stable_sort(sites, std::greater(), [&](const SiteCosts& site) { return site.values[first]; });
  double total = 0;
  for (const SiteCosts& site : sites) total += site.values[first];

  Layout layout{fmt::format("{}: {} in all", section.title, quantity(total, unit(first)))};
  for (const std::size_t column : section.columns) {
    const Measure& measure = source.measures[column];
    layout.columns.push_back({std::string(measure.heading), std::string(measure.key),
                              unit(column) == Unit::count ? Show::in_full : Show::nonzero});
    if (column == first) layout.columns.push_back({"", "share"});
  }
  layout.columns.insert(layout.columns.end(),
                        {{"call", "short_call"}, {"in", "site"}, {"called from", "short_caller"}});
  report.show(sites_table(analysis.tree(), source, sites, most, first, total), layout);
}

}  // namespace

bool has_any(const Experiment& experiment, const Source& source) {
  return std::ranges::any_of(source.measures, [&](const Measure& measure) {
    return experiment.metric_named(measure.metric).has_value();
  });
}

void publish_source_sites(const CallTree& tree, const Source& source, std::vector<SiteCosts> sites,
                          std::size_t most, Report& report) {
  std::ranges::stable_sort(sites, std::greater(), &SiteCosts::values);
  report.publish(sites_table(tree, source, sites, most));
}

void report_source_sites(const Analysis& analysis, const Source& source, const ViewOptions& options,
                         Report& report) {
  const std::vector<SiteCosts> sites = sites_of(analysis, source);
  const std::size_t most = options.most_rows(report.usual(10));
  report.publish(sites_table(analysis.tree(), source, sites, most));
  for (const Section& section : source.sections) show_section(analysis, source, section, sites, most, report);
}

}  // namespace sonde::viewer
