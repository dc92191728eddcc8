#include "viewer-cli/views/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "viewer-cli/findings/changes.hpp"
#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/text/table.hpp"

namespace sonde::viewer {
namespace {

constexpr std::array<std::string_view, 2> run_names{"before", "after"};

std::string events_of(const ComparedRun& run) {
  std::vector<std::string> events;
  for (const Metric& metric : run.experiment->metrics) {
    const std::string event(metric.event.empty() ? metric.name : metric.event);
    if (std::ranges::find(events, event) == events.end()) events.push_back(event);
  }
  std::ranges::sort(events);
  return joined(events, ", ");
}

bool differ_in_size(const Comparison& comparison) {
  return comparison.runs[0].units != comparison.runs[1].units;
}

std::string_view scaling_unit(const Comparison& comparison) {
  return comparison.runs[0].ranks != comparison.runs[1].ranks ? "rank" : "thread";
}

bool is_real(const Analysis& analysis, const Change& change) {
  return analysis.experiment().comparison->is_real(change.before, change.after, change.error);
}

// The whole, and its parts if it has more than one.
std::vector<std::pair<std::string_view, Change>> changes_by_activity(const Analysis& analysis) {
  std::vector<std::pair<std::string_view, Change>> parts{{"all", total_change(analysis)}};
  if (!analysis.experiment().comparison->runs[1].measured().is_clock()) return parts;
  for (const Activity activity : all_activities) {
    const Change change =
        change_in(analysis, analysis.activities().part(analysis.tree().whole().added, activity));
    if (change.before != 0 || change.after != 0) parts.emplace_back(activity_name(activity), change);
  }
  if (parts.size() == 2) parts.pop_back();
  return parts;
}

TextTable change_table(std::string title) {
  return TextTable({{"change"}, {""}, {"error"}, {"before"}, {"after"}, {std::move(title), Align::left}});
}

void add_change(TextTable& table, const Analysis& analysis, const Change& change, const Line& label) {
  const Unit unit = analysis.metric().unit;
  const Style style = !is_real(analysis, change) ? Style::faint
                      : change.amount() > 0      ? Style::bad
                                                 : Style::good;
  const std::string share = change.before == 0  ? "new"
                            : change.after == 0 ? "gone"
                                                : signed_percent(change.amount() / change.before);
  table.add_row({Line(signed_quantity(change.amount(), unit), style), Line(share, style),
                 Line("±" + quantity(change.error, unit), Style::faint), Line(quantity(change.before, unit)),
                 Line(quantity(change.after, unit)), label},
                change.site);
}

Line verdict(const Analysis& analysis, bool found_changes) {
  const Change total = total_change(analysis);
  const Metric& metric = analysis.experiment().comparison->runs[1].measured();
  if (!is_real(analysis, total))
    return Line(found_changes ? "The total has not changed, but its parts have." : "No significant change.",
                Style::strong);
  const bool more = total.amount() > 0;
  return Line(
      fmt::format("{} has {} by {} ({}).", metric.name, more ? "grown" : "fallen",
                  quantity(std::abs(total.amount()), metric.unit),
                  total.before != 0 ? percent(std::abs(total.amount()) / total.before) : "from nothing"),
      more ? Style::bad : Style::good);
}

void print_runs(const Comparison& comparison, Page& page) {
  for (std::size_t side = 0; side < run_names.size(); ++side) {
    const ComparedRun& run = comparison.runs.at(side);
    const std::string_view command = run.experiment->run.command;
    std::string size = counted(run.ranks, "rank");
    if (run.threads > run.ranks) size += " · " + counted(run.threads, "thread");
    const Line facts(
        fmt::format(" · {} · {} {}", size, run.measured().name, quantity(run.total, run.measured().unit)));
    page.add(Line(run_names.at(side), Style::faint)
                 .pad_to(8)
                 .add(command.empty() ? run.experiment->title : command, Style::strong)
                 .cut_to(std::max(page.width() - facts.width(), 20))
                 .add(facts));
  }
  for (const std::string& warning : comparison_warnings(comparison))
    page.add(warning_lines(warning, page.width()));
}

void print_scaling(const Comparison& comparison, Page& page) {
  if (!differ_in_size(comparison)) return;
  page.heading(fmt::format("Scaling from {} to {}", comparison.runs[0].units,
                           counted(comparison.runs[1].units, scaling_unit(comparison))));
  const auto describe = [&](Scaling kind, std::string_view name, std::string_view meaning) {
    if (comparison.scaling != Scaling::none && comparison.scaling != kind) return;
    page.add(Line(fmt::format("  {} scaling loss {}", name, percent(comparison.scaling_loss(kind))))
                 .pad_to(31)
                 .add(meaning, Style::faint));
  };
  describe(Scaling::strong, "Strong", "if both solved the same problem");
  describe(Scaling::weak, "Weak", "if the problem grew with the job");
}

}  // namespace

std::vector<std::string> comparison_warnings(const Comparison& comparison) {
  const auto& [before, after] = comparison.runs;
  std::vector<std::string> warnings;
  if (differ_in_size(comparison) && comparison.scaling == Scaling::none) {
    warnings.push_back(
        fmt::format("The runs differ in {}s: {} and {}. Costs are sums over them; --scaling strong or weak "
                    "shows the loss in each function.",
                    scaling_unit(comparison), before.units, after.units));
  }
  const bool both_name_events = before.measured().event.empty() == after.measured().event.empty();
  if (before.measured().name != after.measured().name ||
      (both_name_events && events_of(before) != events_of(after)))
    warnings.push_back(
        fmt::format("The runs differ in events: {} before, {} after.", events_of(before), events_of(after)));
  for (std::size_t side = 0; side < run_names.size(); ++side) {
    for (const std::string& warning : comparison.runs.at(side).warnings)
      warnings.push_back(fmt::format("{}: {}", side == 0 ? "Before" : "After", warning));
  }
  return warnings;
}

void print_changes(const Analysis& analysis, const ViewOptions& options, Page& page) {
  const Comparison& comparison = *analysis.experiment().comparison;
  const std::vector<Change> changes = find_changes(analysis);
  print_runs(comparison, page);
  page.add({Line(), verdict(analysis, !changes.empty()).cut_to(page.limit())});
  if (comparison.scaling == Scaling::weak)
    page.add(Line(fmt::format("Costs are for one {}.", scaling_unit(comparison))));

  TextTable totals = change_table("");
  for (const auto& [name, change] : changes_by_activity(analysis))
    add_change(totals, analysis, change, Line(name));
  page.add(totals.lines(page.limit()));
  print_scaling(comparison, page);

  const std::size_t shown = options.rows_to_show(changes.size(), 15);
  TextTable table = change_table("function");
  for (const Change& change : std::span(changes).first(shown)) {
    const Site& site = analysis.tree().site(change.site);
    add_change(table, analysis, change,
               Line(options.full_names ? site.full_name() : site.short_name())
                   .add(change.with_callees ? " and its callees" : "", Style::loop)
                   .add("  " + site.location(), Style::faint));
  }
  if (shown > 0) {
    page.heading("What changed");
    page.add(table.lines(page.limit()));
  }
  if (shown < changes.size()) page.add(more_rows(changes.size() - shown));
  page.add(Line());
  page.add(
      wrap({},
           fmt::format(
               "A change counts if it exceeds its sampling error (99.9% confidence) and the {:g}% by which "
               "equal runs may differ (--noise).",
               100 * comparison.noise),
           page.width(), Style::faint));
}

void write_changes(const Analysis& analysis, const ViewOptions& /*options*/, DataWriter& data) {
  const Comparison& comparison = *analysis.experiment().comparison;
  data.table("runs", {"run", "title", "command", "ranks", "threads", "metric", "events", "total"});
  for (std::size_t side = 0; side < run_names.size(); ++side) {
    const ComparedRun& run = comparison.runs.at(side);
    data.row({run_names.at(side), run.experiment->title, text_or_nothing(run.experiment->run.command),
              run.ranks, run.threads, run.measured().name, events_of(run), run.total});
  }
  data.table("activities", {"name", "before", "after", "change", "error", "significant"});
  for (const auto& [name, change] : changes_by_activity(analysis))
    data.row({name, change.before, change.after, change.amount(), change.error, is_real(analysis, change)});
  data.table("functions",
             {"name", "module", "file", "line", "with_callees", "before", "after", "change", "error"});
  for (const Change& change : find_changes(analysis)) {
    const Site& site = analysis.tree().site(change.site);
    data.row({site.full_name(), text_or_nothing(site.module), text_or_nothing(site.file),
              number_or_nothing(site.line), change.with_callees, change.before, change.after, change.amount(),
              change.error});
  }
  data.group("scaling");
  data.fact("over", differ_in_size(comparison) ? scaling_unit(comparison) : Value());
  data.fact("strong_loss", differ_in_size(comparison) ? comparison.scaling_loss(Scaling::strong) : NAN);
  data.fact("weak_loss", differ_in_size(comparison) ? comparison.scaling_loss(Scaling::weak) : NAN);
  data.table("warnings", {"text"});
  for (const std::string& warning : comparison_warnings(comparison)) data.row({warning});
}

}  // namespace sonde::viewer
