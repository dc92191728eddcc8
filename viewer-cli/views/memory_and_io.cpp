// Both views are tables of a source's metrics by call site, so they also work on hpcrun's MEMLEAK and IO.
#include <fmt/format.h>

#include <algorithm>

#include "common/error.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/views/intercepted.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

struct Measure {
  std::string_view metric, key, heading;
};

// A table of the sites that have most of one measure.
struct Section {
  std::string_view title;
  std::vector<std::size_t> columns;  // the first orders it
};

struct Source {
  std::string_view event;
  std::vector<Measure> measures;
  std::vector<Section> sections;
};

Source memory_source() {
  return {
      "MEMORY",
      {{"Bytes Live at Peak", "at_peak_bytes", "at peak"},
       {"Bytes Allocated", "allocated_bytes", "allocated"},
       {"Allocations", "allocations", "times"},
       {"Bytes Freed", "freed_bytes", "freed"},
       {"Bytes Leaked", "leaked_bytes", "leaked"}},
      {{"Live when each process had most", {0, 1, 2}}, {"Allocated", {1, 2, 3}}, {"Never freed", {4, 1, 2}}}};
}

Source io_source() {
  return {"IO",
          {{"IO Write (sec)", "write_seconds", "time"},
           {"IO Bytes Written", "written_bytes", "bytes"},
           {"IO Writes", "writes", "calls"},
           {"IO Read (sec)", "read_seconds", "time"},
           {"IO Bytes Read", "read_bytes", "bytes"},
           {"IO Reads", "reads", "calls"}},
          {{"Writes", {0, 1, 2}}, {"Reads", {3, 4, 5}}}};
}

bool has_any(const Experiment& experiment, const Source& source) {
  return !experiment.is_comparison() && std::ranges::any_of(source.measures, [&](const Measure& measure) {
    return experiment.metric_named(measure.metric).has_value();
  });
}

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

void print_section(const Analysis& analysis, const Source& source, Section section,
                   std::vector<SiteCosts> sites, const ViewOptions& options, Page& page) {
  const auto is_missing = [&](std::size_t column) {
    return !analysis.experiment().metric_named(source.measures[column].metric);
  };
  const bool is_timed = unit_of(source.measures[section.columns[0]].metric) == Unit::seconds;
  // hpcrun's IO has no times, and its bytes serve as well.
  if (is_missing(section.columns[0]) && !is_timed) return;
  std::erase_if(section.columns, is_missing);
  if (section.columns.empty()) return;
  const std::size_t first = section.columns[0];
  std::erase_if(sites, [&](const SiteCosts& site) { return site.values[first] == 0; });
  if (sites.empty()) return;
  std::ranges::stable_sort(sites, std::greater(), [&](const SiteCosts& site) { return site.values[first]; });
  double total = 0;
  for (const SiteCosts& site : sites) total += site.values[first];

  std::vector<TextTable::Heading> headings;
  headings.reserve(section.columns.size());
  for (const std::size_t column : section.columns)
    headings.push_back({std::string(source.measures[column].heading)});
  headings.insert(headings.begin() + 1, {""});
  headings.insert(headings.end(), {{"call", Align::left}, {"in", Align::left}, {"called from", Align::left}});
  TextTable table(headings);
  const CallTree& tree = analysis.tree();
  const std::size_t shown = options.rows_to_show(sites.size(), 10);
  for (const SiteCosts& site : std::span(sites).first(shown)) {
    std::vector<Line> cells;
    for (const std::size_t column : section.columns) {
      const Unit unit = unit_of(source.measures[column].metric);
      cells.push_back(unit == Unit::count ? count_cell(site.values[column])
                                          : cell(site.values[column], unit));
    }
    cells.insert(cells.begin() + 1, Line(percent(share_of(site.values[first], total))));
    cells.emplace_back(site.callee != SiteId::root ? fitted_name(tree.site(site.callee).short_name(), 24)
                                                   : "");
    cells.push_back(site_cell(tree, site.site));
    if (site.caller.function != SiteId::root) cells.emplace_back(site.caller.function_name(tree));
    table.add_row(std::move(cells), site.site.best(tree));
  }
  page.heading(
      fmt::format("{}: {} in all", section.title, quantity(total, unit_of(source.measures[first].metric))));
  add_table(page, table, sites.size() - shown);
}

void print_source_sites(const Analysis& analysis, const Source& source, const ViewOptions& options,
                        Page& page) {
  const std::vector<SiteCosts> sites = sites_of(analysis, source);
  for (const Section& section : source.sections)
    print_section(analysis, source, section, sites, options, page);
}

void write_source_sites(const Analysis& analysis, const Source& source, const ViewOptions& options,
                        DataWriter& data) {
  const std::vector<SiteCosts> sites = sites_of(analysis, source);
  std::vector<std::string> columns;
  columns.reserve(source.measures.size());
  for (const Measure& measure : source.measures) columns.emplace_back(measure.key);
  columns = with_site_columns(columns);
  columns.insert(columns.end(), {"caller", "call"});
  data.table("sites", columns);
  const CallTree& tree = analysis.tree();
  for (const SiteCosts& site : std::span(sites).first(options.rows_to_show(sites.size()))) {
    std::vector<Value> values = with_site({site.values.begin(), site.values.end()}, tree, site.site);
    for (const SiteId function : {site.caller.function, site.callee})
      values.push_back(function == SiteId::root ? Value() : tree.site(function).full_name());
    data.row(values);
  }
}

}  // namespace

bool has_memory(const Experiment& experiment) { return has_any(experiment, memory_source()); }

void print_memory(const Analysis& analysis, const ViewOptions& options, Page& page) {
  print_source_sites(analysis, memory_source(), options, page);
  const std::optional<std::size_t> metric = analysis.experiment().metric_named("Bytes Allocated");
  const std::string_view event = metric ? analysis.experiment().metrics[*metric].event : "";
  const std::optional<double> period = parse_number(event.substr(event.find('@') + 1));
  if (!period || *period <= 1) return;
  page.add(Line());
  page.add(wrap(
      {},
      fmt::format(
          "Blocks under {} are sampled, so their figures are estimates; -e MEMORY,exact follows every block.",
          quantity(*period, Unit::bytes)),
      page.width(), Style::faint));
}

void write_memory(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  write_source_sites(analysis, memory_source(), options, data);
}

bool has_io(const Experiment& experiment) { return has_any(experiment, io_source()); }

void print_io(const Analysis& analysis, const ViewOptions& options, Page& page) {
  print_source_sites(analysis, io_source(), options, page);
}

void write_io(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  write_source_sites(analysis, io_source(), options, data);
}

}  // namespace sonde::viewer
