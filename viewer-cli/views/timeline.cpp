#include "viewer-cli/views/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "common/error.hpp"
#include "viewer-cli/model/gpu.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/views/flame.hpp"

namespace sonde::viewer {
namespace {

char letter_of(std::size_t slot) { return slot < fill_count ? static_cast<char>('A' + slot) : '.'; }

Window chosen_window(const Traces& traces, const ViewOptions& options) {
  const Window window{options.from.value_or(0),
                      std::min(options.to.value_or(traces.duration()), traces.duration())};
  if (window.length() > 0) return window;
  throw Error(
      fmt::format("--from and --to leave nothing of the trace, which lasts {}", seconds(traces.duration())));
}

}  // namespace

std::vector<Node> probe_cells(const Traces& traces, std::size_t lane, Window window, int cells) {
  std::vector<Node> nodes = traces.probe(lane, window.from, window.to, cells);
  // A thread that lived for a moment, or a stream of brief kernels, must not look as if it never ran.
  if (std::ranges::count(nodes, root_node) == cells)
    return traces.beginnings(lane, window.from, window.to, cells);
  return nodes;
}

Strip strip_of(const Traces& traces, const std::vector<Node>& nodes, int depth) {
  Strip strip;
  strip.reserve(nodes.size());
  for (const Node node : nodes) strip.push_back(traces.analysis().tree()[traces.frame_at(node, depth)].site);
  return strip;
}

std::vector<Strip> survey(const Traces& traces, const std::vector<std::size_t>& lanes, Window window,
                          int cells, int depth) {
  constexpr std::size_t probes_in_all = 8000;
  std::vector<Strip> strips;
  for (const std::size_t lane : lanes) {
    strips.push_back(
        strip_of(traces, traces.probe(lane, window.from, window.to, probes_in_all / lanes.size()), depth));
    // The cells themselves, since they may show something too brief for any probe to find.
    strips.push_back(strip_of(traces, probe_cells(traces, lane, window, cells), depth));
  }
  return strips;
}

std::size_t Palette::slot_of(SiteId site) const { return std::ranges::find(slots_, site) - slots_.begin(); }

void Palette::choose(const std::vector<Strip>& strips, const std::vector<bool>& wanted) {
  std::map<SiteId, double> cells;
  double busy = 0;
  for (const Strip& strip : strips) {
    for (const SiteId site : strip) {
      if (site == SiteId::root) continue;
      ++busy;
      if (wanted.empty() || wanted[index_of(site)]) ++cells[site];
    }
  }
  shares_.assign(cells.begin(), cells.end());
  std::ranges::stable_sort(shares_, std::greater(), &std::pair<SiteId, double>::second);
  shares_.resize(std::min<std::size_t>(shares_.size(), fill_count));
  for (SiteId& slot : slots_) {
    if (std::ranges::find(shares_, slot, &std::pair<SiteId, double>::first) == shares_.end())
      slot = SiteId::root;
  }
  other_share_ = busy;
  for (auto& [site, share] : shares_) {
    if (slot_of(site) == fill_count) slots_.at(slot_of(SiteId::root)) = site;
    other_share_ -= share;
    share /= busy;
  }
  other_share_ = share_of(other_share_, busy);
}

Style Palette::style_of(SiteId site, bool colours_all) const {
  if (site == SiteId::root) return Style::plain;
  const std::size_t slot = slot_of(site);
  if (slot == fill_count && !colours_all) return Style::other_fill;
  if (is_mpi(tree_.site(site))) return Style::mpi_fill;
  return fill_style(slot < fill_count ? slot : colour_index(tree_.site(site).name));
}

Line Palette::draw(const Strip& strip, int cursor, bool colours_all) const {
  Line line;
  const int size = static_cast<int>(strip.size());
  for (int start = 0, end = 0; start < size; start = end) {
    const SiteId site = strip[start];
    for (++end; end < size && strip[end] == site && start != cursor && end != cursor;) ++end;
    const int cells = end - start;
    const Style style = style_of(site, colours_all);
    const bool is_lettered = !has_colour_ && !colours_all;
    Line run;
    if (start == cursor) {
      run.add("│").select();
    } else if (site != SiteId::root && is_lettered) {
      run.add(std::string(cells, letter_of(slot_of(site))));
    } else if (site != SiteId::root) {
      run.add(has_colour_ ? "" : "│");
      const int room = cells - run.width();
      if (room >= 6) run.add(fitted_name(tree_.site(site).short_name(), room), style).cut_to(cells);
    }
    line.add(run.pad_to(cells, style));
  }
  return line;
}

Lines Palette::legend(int width, std::size_t most_lines) const {
  Lines lines(1);
  const auto add = [&](std::size_t slot, Style style, const std::string& name, double share) {
    const Line item =
        Line(has_colour_ ? "  " : std::string(1, letter_of(slot)), has_colour_ ? style : Style::strong)
            .add(" ")
            .add(Line(fitted_name(name, 32)).cut_to(32))
            .add(" " + percent(share) + "  ", Style::faint);
    if (lines.back().width() > 0 && lines.back().width() + item.width() > width + 2) lines.emplace_back();
    lines.back().add(item);
  };
  for (const auto& [site, share] : shares_)
    add(slot_of(site), style_of(site, false), tree_.site(site).short_name(), share);
  if (other_share_ > 0) add(fill_count, Style::other_fill, "other", other_share_);
  lines.resize(std::min(lines.size(), most_lines));
  return lines;
}

Line time_axis(Window window, int cells) {
  constexpr double cells_between_marks = 14;
  const double least = window.length() / cells * cells_between_marks;
  const double power = std::pow(10, std::floor(std::log10(least)));
  const double step = power * (least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
  const int decimals = std::max(0, static_cast<int>(-std::floor(std::log10(step) + 1e-9)));
  Line line;
  for (int index = 0; index < cells; ++index) {
    const double time = (std::ceil(window.from / step) + index) * step;
    const int cell = static_cast<int>((time - window.from) / window.length() * cells);
    const Line mark(fmt::format("│{:.{}f} s", time, decimals), Style::faint);
    if (cell + mark.width() > cells) break;
    if (cell >= line.width()) line.pad_to(cell).add(mark);
  }
  return line;
}

std::string lane_label(const Traces& traces, std::size_t lane) {
  const Thread& thread = *traces.lanes()[lane];
  const RunFacts& run = traces.analysis().run();
  const auto is_of_same_rank = [&](std::size_t other) {
    return other < traces.lanes().size() && traces.lanes()[other]->rank == thread.rank;
  };
  const bool is_alone = !is_of_same_rank(lane - 1) && !is_of_same_rank(lane + 1);
  if (is_alone && !thread.is_stream && thread.number == 0 && !run.is_child(thread))
    return fmt::format("rank {}", thread.rank);
  const std::string child =
      run.is_child(thread) ? std::string(base_name(run.processes[*thread.process].program)) + " " : "";
  if (const auto device = device_of(traces.analysis(), thread))
    return fmt::format("rank {} {}gpu{} s{}", thread.rank, child, *device, thread.number);
  return fmt::format("rank {} {}{}{}", thread.rank, child, thread.is_stream ? "gpu" : "t", thread.number);
}

void print_timeline(const Analysis& analysis, const ViewOptions& options, Page& page) {
  constexpr std::size_t usual_lanes = 32;
  const Traces traces(analysis);
  const Window window = chosen_window(traces, options);
  const int depth = options.depth ? *options.depth - 1 : traces.telling_depth();
  const std::size_t count = traces.lanes().size();
  const std::size_t shown = options.rows_to_show(count, usual_lanes);
  std::vector<std::size_t> chosen(shown);
  for (std::size_t index = 0; index < shown; ++index) chosen[index] = index * count / shown;
  Lines labels(1);
  int label_width = 0;
  for (const std::size_t lane : chosen)
    label_width = std::max(label_width, labels.emplace_back(lane_label(traces, lane)).width() + 1);
  label_width = std::min(label_width, page.width() / 3);
  const int cells = page.width() - label_width;
  Palette palette(analysis, page.has_colour());
  palette.choose(survey(traces, chosen, window, cells, depth),
                 options.search ? analysis.matching_sites(*options.search, Analysis::Match::names)
                                : std::vector<bool>());
  Lines lanes{time_axis(window, cells)};
  for (const std::size_t lane : chosen)
    lanes.push_back(palette.draw(strip_of(traces, probe_cells(traces, lane, window, cells), depth)));
  page.add(side_by_side(labels, label_width, lanes));
  page.heading(fmt::format("Functions at depth {} of {}", std::min(depth, traces.deepest()) + 1,
                           traces.deepest() + 1));
  page.add(palette.legend(page.width(), SIZE_MAX));
  if (shown < count)
    page.add(Line(fmt::format("These are {} of {} lanes, evenly spaced; --all shows each.", shown, count),
                  Style::faint));
}

void write_timeline(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  const Traces traces(analysis);
  const CallTree& tree = analysis.tree();
  const Window window = chosen_window(traces, options);
  const int depth = options.depth ? *options.depth - 1 : traces.deepest();
  const std::vector<bool> wanted = options.search
                                       ? analysis.matching_sites(*options.search, Analysis::Match::names)
                                       : std::vector<bool>(tree.sites.size(), true);
  data.fact("duration", traces.duration());
  data.table("rows", {"rank", "process", "thread", "stream", "start", "end", "name", "module"});
  const std::size_t count = traces.lanes().size(), shown = options.rows_to_show(count);
  for (std::size_t index = 0; index < shown; ++index) {
    const Thread& thread = *traces.lanes()[index * count / shown];
    Window open;
    SiteId running = SiteId::root;
    const auto close = [&] {
      const double start = std::max(open.from, window.from), end = std::min(open.to, window.to);
      if (running == SiteId::root || end <= start || !wanted[index_of(running)]) return;
      data.row({thread.rank, thread.process ? *thread.process : Value(),
                thread.is_stream ? Value() : thread.number, thread.is_stream ? thread.number : Value(), start,
                end, tree.site(running).full_name(), text_or_nothing(tree.site(running).module)});
    };
    traces.for_each_stretch(index * count / shown, [&](double start, double end, Node node) {
      const SiteId site = tree[traces.frame_at(node, depth)].site;
      if (site != running) {
        close();
        open.from = start;
        running = site;
      }
      open.to = end;
    });
    close();
  }
}

}  // namespace sonde::viewer
