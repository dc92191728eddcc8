#include "viewer-cli/views/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "common/parallel.hpp"
#include "viewer-cli/model/census.hpp"
#include "viewer-cli/model/hotspots.hpp"
#include "viewer-cli/model/spread.hpp"
#include "viewer-cli/text/fit.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/views/changes.hpp"
#include "viewer-cli/views/gpu.hpp"
#include "viewer-cli/views/hot_path.hpp"
#include "viewer-cli/views/trust.hpp"

namespace sonde::viewer {
namespace {

double spent(const Analysis& analysis, Activity activity) {
  return analysis.costs().of(analysis.activities().part(analysis.tree().whole().added, activity));
}

// One for each event comes before a second for any. Times come before bytes, and those before counts.
std::vector<const Metric*> most_telling(std::vector<const Metric*> metrics, std::size_t count) {
  std::ranges::stable_sort(metrics, std::greater(), [](const Metric* metric) {
    return std::tuple(metric->unit == Unit::seconds, metric->unit == Unit::bytes, metric->total);
  });
  std::set<std::string_view> events;
  std::vector<const Metric*> chosen, rest;
  for (const Metric* metric : metrics)
    (events.insert(metric->event).second ? chosen : rest).push_back(metric);
  chosen.insert(chosen.end(), rest.begin(), rest.end());
  chosen.resize(count);
  return chosen;
}

Lines linked(Lines lines, SiteId site) {
  lines.front().link_to(site);
  return lines;
}

// What a short terminal can do without, from the last to go to the first.
enum class Spare : std::uint8_t { first_detail, gpu_work, early_row, gap, coverage, later_detail, later_row };

class SummaryPage {
 public:
  SummaryPage(const Analysis& analysis, const ViewOptions& options, int width)
      : analysis_(analysis),
        tree_(analysis.tree()),
        options_(options),
        width_(width),
        unit_(analysis.metric().unit) {}

  Lines lines;
  std::vector<Extra> extras;

  void heading(std::string_view text) {
    if (!lines.empty()) add_extra({Line()}, Spare::gap);
    lines.push_back(Line(text, Style::heading));
  }

  void run(const Trust& trust) {
    const Census census = take_census(analysis_);
    const std::string_view command = analysis_.run().command;
    lines.push_back(
        Line(command.empty() ? analysis_.experiment().title : command, Style::strong).cut_to(width_));
    std::vector<std::string> parts{counted(census.ranks, "rank") +
                                   (census.nodes > 1 ? " on " + counted(census.nodes, "node") : "")};
    if (census.threads != census.ranks) parts.push_back(counted(census.threads, "thread"));
    if (census.children > 0) parts.push_back(counted(census.children, "child process", "child processes"));
    if (census.streams > 0) parts.push_back(counted(census.streams, "GPU stream"));
    if (trust.wall_seconds > 0) parts.push_back(seconds(trust.wall_seconds) + " wall");
    parts.push_back(analysis_.metric().name + " " + quantity(analysis_.total(), unit_));
    for (const auto& [activity, name] :
         {std::pair(Activity::in_mpi, "in MPI"), std::pair(Activity::in_openmp, "in OpenMP's runtime"),
          std::pair(Activity::blocked, "blocked")}) {
      const double share = share_of(spent(analysis_, activity), analysis_.total());
      if (analysis_.metric().is_clock() && share >= 0.001) parts.push_back(percent(share) + " " + name);
    }
    append(lines, wrap({}, joined(parts, " · "), width_));
    other_metrics();
    if (const std::string limits = analysis_.settings().limits(); !limits.empty())
      append(lines, wrap({}, "Limited to: " + limits, width_, Style::loop));
    for (const std::string& warning : trust.warnings) append(lines, warning_lines(warning, width_));
  }

  void findings(std::size_t most) {
    std::vector<Finding> found = find_problems(analysis_);
    if (found.empty() && !clock_for_findings(analysis_)) return;
    heading("Findings, by the time that fixing each could save");
    if (found.empty()) lines.push_back(Line("  Nothing stands out."));
    // One of each kind comes before a second of any, so that hot loops do not crowd out the rest.
    std::size_t left_out = 0;
    for (std::size_t index = found.size(); index-- > 0 && found.size() > most;) {
      if (std::ranges::count(found, found[index].kind, &Finding::kind) == 1) continue;
      found.erase(found.begin() + static_cast<std::ptrdiff_t>(index));
      ++left_out;
    }
    for (std::size_t index = 0; index < found.size(); ++index) {
      const Finding& finding = found[index];
      const std::string amount =
          finding.bytes > 0 ? quantity(finding.bytes, Unit::bytes) : seconds(finding.seconds);
      const Line saving = Line().add_cell(Line(amount, Style::good), 9, Align::right).add("  ");
      const Lines headline = wrap(saving, finding.headline, width_, Style::strong);
      append(lines, linked(headline, finding.site));
      add_extra(wrap(Line().pad_to(saving.width()), finding.detail, width_, Style::faint),
                index == 0 ? Spare::first_detail : Spare::later_detail, index);
    }
    if (left_out > 0)
      lines.push_back(
          Line().pad_to(11).add(fmt::format("… {} more in --view findings", left_out), Style::faint));
  }

  void gpu() {
    const GpuSummary summary = gpu_summary(analysis_, width_);
    if (summary.overview.empty()) return;
    add_extra({Line()}, Spare::gap);
    append(lines, summary.overview);
    add_extra(summary.work, Spare::gpu_work);
  }

  void hotspots(std::string_view title, const std::vector<Hotspot>& spots, bool with_spread = true) {
    if (spots.empty()) return;
    const Grouping grouping = natural_grouping(analysis_);
    const bool has_spread = analysis_.threads().size() > 1;
    const int bar_width = width_ >= 100 ? 8 : has_spread ? 0 : 6;
    const int numbers = 16 + (bar_width > 0 ? bar_width + 1 : 0) + (has_spread ? 27 : 0);
    const int name_width = std::clamp(width_ - numbers, 12, 72);
    heading(title);
    Line& top = lines.back()
                    .pad_to(name_width)
                    .add_cell(Line("total", Style::faint), 10, Align::right)
                    .pad_to(name_width + numbers - 27);
    if (has_spread) top.add("      min     mean      max", Style::faint);
    for (const Hotspot& spot : spots) {
      const double share = share_of(spot.cost, analysis_.total());
      if (share < 0.005 && !options_.all && !options_.limit && &spot != spots.data()) break;
      Line line = Line("  ").add_cell(label(spot, name_width - 2), name_width - 2);
      line.add_cell(Line(quantity(spot.cost, unit_)), 10, Align::right)
          .add_cell(Line(percent(share)), 6, Align::right);
      if (bar_width > 0) line.add(" ").add_cell(Line(bar(share, bar_width), Style::bar), bar_width);
      if (has_spread && with_spread) {
        const Spread spread = spread_of(analysis_, spot.extent, grouping);
        for (const double value : {spread.min(), spread.mean, spread.max()})
          line.add_cell(Line(quantity(value, unit_)), 9, Align::right);
      }
      line.link_to(spot.site);
      const bool is_loop = tree_.site(spot.site).kind == Kind::loop;
      if (const std::size_t row = &spot - spots.data(); row > 0) {
        add_extra({line}, row < 3 ? Spare::early_row : Spare::later_row, row * 2 + (is_loop ? 1 : 0));
      } else {
        lines.push_back(line);
      }
    }
  }

  void hottest_path() {
    Outline outline(analysis_, Shape::top_down);
    std::vector<Row*> path = hot_path(outline, outline.root());
    if (path.empty()) return;
    if (path.back()->kind == Kind::line) path.pop_back();
    // The frames that start a thread are always the same, and of a nest of loops the innermost says enough.
    const auto main = std::ranges::find(path, "main", [&](const Row* row) { return outline.name(*row); });
    std::vector<std::string> steps;
    for (auto step = main != path.end() ? main : path.begin() + (path.size() > 1 ? 1 : 0); step != path.end();
         ++step) {
      if ((*step)->kind != Kind::loop || *step == path.back())
        steps.push_back(fitted_name(outline.name(**step), 40));
    }
    if (steps.size() > 10) {
      steps.erase(steps.begin() + 3, steps.end() - 7);
      steps[2] = "…";
    }
    heading("Hot path");
    const Row& last = *path.back();
    append(lines, linked(wrap(Line("  "),
                              fmt::format("{} ({})", joined(steps, " › "),
                                          percent(share_of(last.costs[0].inclusive, analysis_.total()))),
                              width_),
                         last.site));
  }

  void spread() {
    if (analysis_.threads().size() < 2) return;
    const Grouping grouping = natural_grouping(analysis_);
    const Extent whole = tree_.whole();
    const auto describe = [&](std::string_view name, const Extent& extent) {
      const Spread spread = spread_of(analysis_, extent, grouping);
      if (spread.sum == 0) return;
      lines.push_back(
          Line(fmt::format("  {:10} min {}  mean {}  max {} ({})", name, quantity(spread.min(), unit_),
                           quantity(spread.mean, unit_), quantity(spread.max(), unit_),
                           spread.label(analysis_.run(), spread.most)))
              .cut_to(width_));
    };
    heading(fmt::format("By {}", grouping_name(grouping)));
    if (!analysis_.metric().is_clock()) return describe("total", whole);
    describe("computing", analysis_.activities().part(whole.added, Activity::computing));
    describe("in MPI", analysis_.activities().part(whole.added, Activity::in_mpi));
  }

  void measurement(const Trust& trust) {
    std::vector<std::string> notes = collected_notes(analysis_.run());
    if (trust.remarks.empty() && trust.coverage.empty() && notes.empty()) return;
    heading("Measurement");
    for (const std::string& remark : trust.remarks) append(lines, wrap(Line("  "), remark, width_));
    if (!trust.coverage.empty()) add_extra(wrap(Line("  "), trust.coverage, width_), Spare::coverage);
    const std::size_t shown = options_.rows_to_show(notes.size(), 3);
    for (const std::string& note : std::span(notes).first(shown))
      append(lines, wrap(Line("  Note: ", Style::loop), note, width_));
    if (shown < notes.size())
      lines.push_back(
          Line(fmt::format("  … {} more notes; --all shows them", notes.size() - shown), Style::faint));
  }

 private:
  void add_extra(const Lines& more, Spare spare, std::size_t order = 0) {
    constexpr std::size_t orders = 100;
    const auto priority = static_cast<std::size_t>(spare) * orders + std::min(order, orders - 1);
    extras.push_back({lines.size(), lines.size() + more.size(), static_cast<int>(priority)});
    append(lines, more);
  }

  void other_metrics() {
    std::vector<const Metric*> metrics;
    for (const Metric& metric : analysis_.experiment().metrics) {
      if (&metric != &analysis_.metric() && metric.total != 0) metrics.push_back(&metric);
    }
    if (metrics.empty() || !analysis_.settings().limits().empty()) return;
    const std::size_t count = metrics.size();
    if (count > 4 && !options_.all) metrics = most_telling(metrics, 3);
    std::vector<std::string> others;
    others.reserve(metrics.size() + 1);
    for (const Metric* metric : metrics)
      others.push_back(metric->name + " " + quantity(metric->total, metric->unit));
    if (metrics.size() < count) others.push_back(fmt::format("{} more with --all", count - metrics.size()));
    append(lines, wrap(Line("Also: ", Style::faint), joined(others, " · "), width_, Style::faint));
  }

  Line label(const Hotspot& spot, int room) const {
    const Site& site = tree_.site(spot.site);
    const bool is_loop = site.kind == Kind::loop;
    const Site& function = is_loop ? tree_.site_at(function_around(tree_, spot.example)) : site;
    std::string place = is_loop && site.line == 0 ? fmt::format("+{:#x}", site.offset) : site.location();
    const std::string name = options_.full_names ? function.full_name() : function.short_name();
    // A loop needs its place, and a function can do without.
    if (name.starts_with(place) || (!is_loop && static_cast<int>(name.size() + place.size()) + 2 > room))
      place.clear();
    const int name_room = std::max(room - static_cast<int>(place.empty() ? 0 : place.size() + 2), room / 2);
    return Line(fitted_name(name, name_room), is_mpi(function) ? Style::mpi : Style::plain)
        .cut_to(name_room)
        .add(place.empty() ? "" : "  " + place, is_loop ? Style::loop : Style::faint);
  }

  const Analysis& analysis_;
  const CallTree& tree_;
  const ViewOptions& options_;
  int width_;
  Unit unit_;
};

Lines fitted(SummaryPage summary, const ViewOptions& options, const Page& page) {
  if (page.height() == 0 || options.all || options.limit) return std::move(summary.lines);
  // The shell's prompt follows, and after `sonde profile` a hint.
  return fit(std::move(summary.lines), summary.extras, std::max(page.height() - 2, 0));
}

}  // namespace

void print_first_summary(const Analysis& analysis, const ViewOptions& options, Page& page) {
  if (analysis.experiment().is_comparison()) return;
  parallel_for(2, allowed_cores(), [&](std::size_t half, unsigned /*worker*/) {
    if (half == 0) analysis.costs();
    if (half == 1) analysis.activities();
  });
  SummaryPage summary(analysis, options, page.width());
  const Trust trust = assess(analysis);
  summary.run(trust);
  if (analysis.total() != 0) {
    summary.heading("Findings are being worked out …");
    summary.hotspots("Hottest functions", hot_functions(analysis, options.most_rows(5)),
                     /*with_spread=*/false);
  }
  summary.measurement(trust);
  page.add(summary.lines);
}

void print_summary(const Analysis& analysis, const ViewOptions& options, Page& page) {
  if (analysis.experiment().is_comparison()) return print_changes(analysis, options, page);
  SummaryPage summary(analysis, options, page.width());
  const Trust trust = assess(analysis);
  const bool has_cost = analysis.total() != 0;
  summary.run(trust);
  if (has_cost) summary.findings(options.most_rows(3));
  summary.gpu();
  if (has_cost) {
    summary.hotspots("Hottest functions", hot_functions(analysis, options.most_rows(5)));
    summary.hotspots("Hottest loops", hot_loops(analysis, options.most_rows(3)));
    summary.hottest_path();
    summary.spread();
  }
  summary.measurement(trust);
  page.add(fitted(std::move(summary), options, page));
}

void print_findings(const Analysis& analysis, const ViewOptions& options, Page& page) {
  SummaryPage summary(analysis, options, page.width());
  summary.findings(options.most_rows());
  if (summary.lines.empty())
    page.add(Line("Findings need a clock, such as CPUTIME, and this database has none in seconds."));
  page.add(summary.lines);
}

}  // namespace sonde::viewer
