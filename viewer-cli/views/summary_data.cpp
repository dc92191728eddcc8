// The summary and the findings as tables, for JSON and CSV.
#include <cmath>

#include "viewer-cli/model/census.hpp"
#include "viewer-cli/model/hotspots.hpp"
#include "viewer-cli/model/spread.hpp"
#include "viewer-cli/views/changes.hpp"
#include "viewer-cli/views/hot_path.hpp"
#include "viewer-cli/views/processes.hpp"
#include "viewer-cli/views/summary.hpp"
#include "viewer-cli/views/trust.hpp"

namespace sonde::viewer {
namespace {

void write_hotspots(const Analysis& analysis, std::string_view key, const std::vector<Hotspot>& spots,
                    DataWriter& data) {
  const CallTree& tree = analysis.tree();
  data.table(key, {"name", "function", "module", "file", "line", "value", "share", "min", "mean", "max"});
  for (const Hotspot& spot : spots) {
    const Site& site = tree.site(spot.site);
    const Spread spread = spread_of(analysis, spot.extent, natural_grouping(analysis));
    data.row({site.full_name(), tree.site_at(function_around(tree, spot.example)).full_name(),
              text_or_nothing(site.module), text_or_nothing(site.file), number_or_nothing(site.line),
              spot.cost, share_of(spot.cost, analysis.total()), spread.min(), spread.mean, spread.max()});
  }
}

void write_run(const Analysis& analysis, const Trust& trust, DataWriter& data) {
  const RunFacts& run = analysis.run();
  const Census census = take_census(analysis);
  data.group("run");
  data.fact("id", text_or_nothing(run.id));
  data.fact("command", text_or_nothing(run.command));
  data.fact("program", text_or_nothing(run.program));
  data.fact("ranks", census.ranks);
  data.fact("launched_ranks", number_or_nothing(run.launched_ranks));
  data.fact("nodes", census.nodes);
  data.fact("threads", census.threads);
  data.fact("gpu_streams", census.streams);
  data.fact("child_processes", census.children);
  data.fact("wall_seconds", run.is_recorded ? trust.wall_seconds : NAN);
  data.fact("runs_found", number_or_nothing(run.runs_found));
  data.fact("runs_merged", number_or_nothing(run.runs_merged));
  data.fact("unwinder", text_or_nothing(run.unwinder));
  data.fact("sonde_version", text_or_nothing(run.version));
  data.fact("spread_over", grouping_name(natural_grouping(analysis)));

  data.table("metrics", {"name", "unit", "total", "event", "samples", "multiplexed"});
  for (const Metric& metric : analysis.experiment().metrics) {
    data.row({metric.name, unit_name(metric.unit), metric.total, text_or_nothing(metric.event),
              number_or_nothing(metric.samples), metric.multiplexed});
  }
}

void write_activities(const Analysis& analysis, DataWriter& data) {
  const Extent whole = analysis.tree().whole();
  data.table("activities", {"name", "value", "min", "mean", "max"});
  const auto write = [&](std::string_view name, const Extent& extent) {
    const Spread spread = spread_of(analysis, extent, natural_grouping(analysis));
    data.row({name, analysis.costs().of(extent), spread.min(), spread.mean, spread.max()});
  };
  write("all", whole);
  for (const Activity activity : all_activities)
    write(activity_name(activity), analysis.activities().part(whole, activity));
}

}  // namespace

void write_summary(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  if (analysis.experiment().is_comparison()) return write_changes(analysis, options, data);
  const Trust trust = assess(analysis);
  write_run(analysis, trust, data);
  write_findings(analysis, options, data);
  write_hotspots(analysis, "functions", hot_functions(analysis, options.most_rows(20)), data);
  write_hotspots(analysis, "loops", hot_loops(analysis, options.most_rows(20)), data);
  data.table("hot_path", {"kind", "name", "file", "line", "inclusive"});
  Outline outline(analysis, Shape::top_down);
  for (const Row* row : hot_path(outline, outline.root())) {
    const Site& site = analysis.tree().site(row->site);
    data.row({kind_name(row->kind), site.full_name(), text_or_nothing(site.file),
              number_or_nothing(site.line), row->costs[0].inclusive});
  }
  write_activities(analysis, data);
  write_trust(analysis, trust, data);
  write_processes(analysis, options, data);
}

void write_findings(const Analysis& analysis, const ViewOptions& /*options*/, DataWriter& data) {
  data.table("findings", {"kind", "seconds", "headline", "detail", "function", "module", "file", "line",
                          "ranks", "bytes"});
  for (const Finding& finding : find_problems(analysis)) {
    const Site& site = analysis.tree().site(finding.site);
    data.row({finding.kind, finding.seconds, finding.headline, finding.detail,
              finding.function == SiteId::root ? Value() : analysis.tree().site(finding.function).full_name(),
              text_or_nothing(site.module), text_or_nothing(site.file), number_or_nothing(site.line),
              finding.ranks, finding.bytes > 0 ? Value(finding.bytes) : Value()});
  }
}

}  // namespace sonde::viewer
