#include "viewer-cli/views/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "viewer-cli/text/choice.hpp"
#include "viewer-cli/text/plot.hpp"
#include "viewer-cli/text/table.hpp"
#include "viewer-cli/views/outline.hpp"
#include "viewer-cli/views/search.hpp"

namespace sonde::viewer {
namespace {

constexpr int value_width = 10;

std::vector<double> histogram(const Spread& spread, std::size_t bins) {
  std::vector<double> counts(spread.max() > spread.min() ? bins : 1);
  for (const Member& member : spread.members) {
    const double place = share_of(member.value - spread.min(), spread.max() - spread.min());
    ++counts[std::min(static_cast<std::size_t>(place * static_cast<double>(bins)), counts.size() - 1)];
  }
  return counts;
}

// The outermost calls of the functions that were searched for, or else everything.
Extent chosen_extent(const Analysis& analysis, const ViewOptions& options) {
  if (!options.search) return analysis.tree().whole();
  Extent extent = Search(analysis, *options.search).extent();
  if (extent.added.empty()) throw Error("no function matches '" + options.search->text() + "'");
  return extent;
}

Grouping parse_grouping(const Analysis& analysis, const std::string& name) {
  constexpr std::array<Named<Grouping>, 3> groupings{
      {{"rank", Grouping::rank}, {"thread", Grouping::thread}, {"node", Grouping::node}}};
  return name.empty() ? natural_grouping(analysis) : choose(groupings, name, "grouping").value;
}

Distribution chosen_distribution(const Analysis& analysis, const ViewOptions& options) {
  Distribution distribution(analysis, chosen_extent(analysis, options), parse_grouping(analysis, options.by));
  std::vector<Named<std::size_t>> keys;
  keys.reserve(distribution.measures().size() + 1);
  for (const Distribution::Measure& measure : distribution.measures())
    keys.push_back({measure.name(), keys.size()});
  keys.push_back({"name", distribution.plotted()});
  if (!options.sort.empty())
    distribution.sort(choose(keys, options.sort, "order").value, options.sort == "name");
  return distribution;
}

}  // namespace

Distribution::Distribution(const Analysis& analysis, const Extent& extent, Grouping grouping)
    : run_(&analysis.run()),
      unit_(analysis.metric().unit),
      measures_{{{}, spread_of(analysis, extent, grouping)}} {
  const double whole = measures_.front().spread.sum;
  for (const Activity activity : all_activities) {
    if (!analysis.metric().is_clock()) break;
    const Extent part = analysis.activities().part(extent, activity);
    const double cost = analysis.costs().of(part);
    if (cost <= 0 || without_residue(whole - cost, whole) == 0) continue;
    if (activity == Activity::computing && cost > 0.02 * whole && cost < 0.98 * whole)
      plotted_ = measures_.size();
    measures_.push_back({activity, spread_of(analysis, part, grouping)});
  }
  sort(plotted_, false);
  for (std::size_t member = 0; member < size(); ++member)
    label_width_ = std::max(label_width_, static_cast<int>(label(member).size()));
}

void Distribution::sort(std::size_t measure, bool by_number) {
  plotted_ = measure;
  by_number_ = by_number;
  const std::vector<Member>& members = measures_[measure].spread.members;
  order_.resize(members.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, std::greater(), [&](std::size_t member) { return members[member].value; });
}

std::string Distribution::label(std::size_t member) const {
  return measures_.front().spread.label(*run_, member);
}

Lines Distribution::statistics(int width) const {
  const Grouping grouping = measures_.front().spread.grouping;
  const bool is_wide = width >= 72;
  std::vector<TextTable::Heading> headings{
      {counted(size(), grouping_name(grouping)), Align::left}, {"min"}, {"mean"}, {"max"}, {"max/mean"}};
  if (is_wide) headings.insert(headings.end(), {{"deviation"}, {"max on", Align::left}});
  TextTable table(headings);
  for (const Measure& measure : measures_) {
    const Spread& spread = measure.spread;
    if (spread.members.empty()) continue;
    table.add_row({Line(measure.name(), &measure == &measures_[plotted_] ? Style::strong : Style::plain),
                   Line(quantity(spread.min(), unit_)), Line(quantity(spread.mean, unit_)),
                   Line(quantity(spread.max(), unit_)),
                   Line(spread.mean > 0 ? fmt::format("{:.2f}", spread.max() / spread.mean) : "-"),
                   Line(quantity(spread.deviation, unit_)), Line(spread.sum != 0 ? label(spread.most) : "")});
  }
  return table.lines(width);
}

Lines Distribution::plots(int width, int height) const {
  if (size() < 2) return {};
  const Spread& spread = measures_[plotted_].spread;
  const std::string noun(grouping_name(spread.grouping));
  const std::string what = plotted_ == 0 ? "" : ": " + std::string(measures_[plotted_].name());
  std::vector<double> sorted;
  sorted.reserve(size());
  for (const std::size_t member : order_) sorted.push_back(spread.members[member].value);
  const int half = std::min(width / 2, 76);
  const std::vector<double> counts =
      histogram(spread, std::clamp<std::size_t>(size(), 8, std::max(plot_columns(half - 1) / 2, 8)));
  return side_by_side(
      draw_plot({"Sorted " + noun + "s" + what, sorted, unit_, label(order_.front()), label(order_.back())},
                half - 2, height),
      half,
      draw_plot({"Histogram" + what, counts, Unit::count, quantity(spread.min(), unit_),
                 quantity(spread.max(), unit_)},
                half - 1, height));
}

std::size_t Distribution::listed_measures(int width) const {
  const int room = (width - 2 - std::min(label_width_, width / 2)) / value_width;
  return std::clamp<std::size_t>(std::max(room, 1), 1, measures_.size());
}

Line Distribution::list_heading(int width) const {
  Line line =
      Line("  ").add_cell(Line(by_number_ ? "▼" : "", Style::heading), std::min(label_width_, width / 2));
  for (std::size_t index = 0; index < listed_measures(width); ++index) {
    const std::string mark = index == plotted_ && !by_number_ ? "▼" : "";
    line.add(" ").add_cell(Line(mark + std::string(measures_[index].name()), Style::heading), value_width,
                           Align::right);
  }
  return line.cut_to(width);
}

Line Distribution::list_row(std::size_t position, int width) const {
  const std::size_t member = member_at(position);
  const auto value = [&](std::size_t measure) { return measures_[measure].spread.members[member].value; };
  Line line = Line("  ").add_cell(Line(label(member)), std::min(label_width_, width / 2));
  for (std::size_t index = 0; index < listed_measures(width); ++index)
    line.add(" ").add_cell(Line(quantity(value(index), unit_)), value_width, Align::right);
  const int room = std::min(width - line.add("  ").width(), 60);
  const double most = measures_.front().spread.max();
  if (room < 4) return line.cut_to(width);
  if (measures_.size() == 1) return line.add(bar(share_of(value(0), most), room), Style::bar);
  const int start = line.width();
  double sum = 0;
  for (std::size_t index = 1; index < measures_.size(); ++index) {
    const Activity activity = *measures_[index].activity;
    sum += value(index);
    const int cells = start +
                      static_cast<int>(std::lround(std::clamp(share_of(sum, most), 0.0, 1.0) * room)) -
                      line.width();
    line.add(repeated(activity == Activity::computing ? "█"
                      : activity == Activity::in_mpi  ? "▒"
                                                      : "░",
                      cells),
             activity == Activity::computing ? Style::bar
             : activity == Activity::in_mpi  ? Style::mpi
                                             : Style::faint);
  }
  return line;
}

void print_ranks(const Analysis& analysis, const ViewOptions& options, Page& page) {
  constexpr std::size_t usual_rows = 16, smallest_shown = 3;
  const Distribution distribution = chosen_distribution(analysis, options);
  if (options.search) page.heading("Inside " + options.search->text());
  page.add(distribution.statistics(page.width()));
  page.add(Line());
  if (const Lines plots = distribution.plots(page.width(), 8); !plots.empty()) {
    page.add(plots);
    page.add(Line());
  }
  page.add(distribution.list_heading(page.width()));
  const std::size_t count = distribution.size();
  const std::size_t shown = options.rows_to_show(count, usual_rows);
  const std::size_t last = shown < count && !options.limit ? smallest_shown : 0;
  for (std::size_t position = 0; position < shown - last; ++position)
    page.add(distribution.list_row(position, page.width()));
  if (shown < count) page.add(more_rows(count - shown));
  for (std::size_t position = count - last; position < count; ++position)
    page.add(distribution.list_row(position, page.width()));
}

void write_ranks(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  Distribution distribution = chosen_distribution(analysis, options);
  if (options.sort.empty()) distribution.sort(0, true);
  const Spread& whole = distribution.measures().front().spread;
  data.fact("by", grouping_name(whole.grouping));
  data.table("statistics", {"name", "sum", "min", "mean", "max", "deviation"});
  for (const Distribution::Measure& measure : distribution.measures()) {
    const Spread& spread = measure.spread;
    data.row({measure.name(), spread.sum, spread.min(), spread.mean, spread.max(), spread.deviation});
  }
  std::vector<std::string> columns{"label",  "rank", "process", "thread",
                                   "stream", "host", "threads", "value"};
  const std::size_t first_activity = columns.size();
  for (const Activity activity : all_activities) columns.emplace_back(activity_name(activity));
  data.table("rows", columns);
  const std::size_t shown = options.rows_to_show(distribution.size());
  for (std::size_t position = 0; position < shown; ++position) {
    const std::size_t member = distribution.member_at(position);
    const Thread& thread = *whole.members[member].first;
    const bool is_thread = whole.grouping == Grouping::thread;
    const double value = whole.members[member].value;
    std::vector<Value> row{whole.label(analysis.run(), member),
                           whole.grouping == Grouping::node ? Value() : thread.rank,
                           is_thread && thread.process ? *thread.process : Value(),
                           is_thread && !thread.is_stream ? thread.number : Value(),
                           is_thread && thread.is_stream ? thread.number : Value(),
                           analysis.run().hosts[thread.host],
                           whole.members[member].threads,
                           value};
    // A cost that is all of one activity is not split.
    row.resize(columns.size(), distribution.measures().size() > 1 ? Value(0) : Value());
    for (const Distribution::Measure& measure : std::span(distribution.measures()).subspan(1))
      row[first_activity + index_of(*measure.activity)] = measure.spread.members[member].value;
    data.row(row);
  }
}

}  // namespace sonde::viewer
