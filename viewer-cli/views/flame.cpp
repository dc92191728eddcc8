#include "viewer-cli/views/flame.hpp"

#include <algorithm>
#include <cmath>

#include "viewer-cli/report/page.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/views/figures/figures.hpp"
#include "viewer-cli/views/outline_report.hpp"

namespace sonde::viewer {
namespace {

Style fill_of(const Outline& outline, const Row& row, const FlameLook& look) {
  if (row.kind == Kind::root) return Style::other_fill;
  if (look.search != nullptr) return look.search->finds(row) ? fill_style(0) : Style::other_fill;
  if (outline.analysis().activities()[row.nodes.front()] == Activity::in_mpi) return Style::mpi_fill;
  return fill_style(colour_index(outline.name(row)));
}

Line draw_box(const Outline& outline, const Box& box, const FlameLook& look) {
  const Row& row = *box.row;
  const Style style = fill_of(outline, row, look);
  const bool is_marked = !look.has_colour && look.search != nullptr && look.search->finds(row);
  const int room = box.width - (look.has_colour ? 1 : 2);
  if (room < 0) return Line(is_marked ? "*" : "│");
  const int for_text = std::max(room - (is_marked ? 1 : 0), 0);
  Line text(for_text < 2 ? "" : fitted_name(outline.name(row), for_text), style);
  const Line share(" " + percent(share_of(row.costs[0].inclusive, outline.root().costs[0].inclusive)), style);
  if (text.width() + share.width() <= for_text) text.add(share);
  text.cut_to(for_text);
  if (look.has_colour) return Line("▏", style).add(text).pad_to(box.width, style);
  return Line("[").add(text).add(repeated(is_marked ? "*" : " ", room - text.width())).add("]");
}

void draw_flame(const Analysis& analysis, const ViewOptions& options, Page& page) {
  constexpr std::size_t usual_depth = 60;
  Outline outline(analysis, Shape::calls);
  std::optional<Search> search;
  if (options.search) search.emplace(analysis, *options.search);
  const std::size_t most = options.depth ? *options.depth + 1UL : options.all ? SIZE_MAX - 1 : usual_depth;
  const std::vector<Tier> tiers = lay_out_flame(outline, outline.root(), page.width(), most + 1);
  for (const Tier& tier : std::span(tiers).first(std::min(tiers.size(), most)))
    page.add(draw_tier(outline, tier, {page.has_colour(), search ? &*search : nullptr}));
  if (tiers.size() > most && !options.depth) page.add(Line("… --all shows the deeper frames", Style::faint));
}

}  // namespace

std::size_t colour_index(std::string_view name) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char letter : name) hash = (hash ^ letter) * 16777619;
  return hash >> 8;
}

std::vector<Tier> lay_out_flame(Outline& outline, Row& top, int width, std::size_t most_tiers) {
  const double cells_per_unit = share_of(width, top.costs[0].inclusive);
  std::vector<Tier> tiers{{{&top, 0, width}}};
  while (tiers.size() < most_tiers) {
    Tier tier;
    for (const Box& parent : tiers.back()) {
      double edge = parent.start;
      int start = parent.start;
      for (Row* child : outline.children(*parent.row)) {
        const double cells = child->costs[0].inclusive * cells_per_unit;
        if (!(cells >= 0.5) || start == parent.start + parent.width) break;
        edge += std::min<double>(cells, width);
        const int end =
            std::clamp(static_cast<int>(std::lround(edge)), start + 1, parent.start + parent.width);
        tier.push_back({child, start, end - start});
        start = end;
      }
    }
    if (tier.empty()) break;
    tiers.push_back(std::move(tier));
  }
  return tiers;
}

Line draw_tier(const Outline& outline, const Tier& tier, const FlameLook& look) {
  Line line;
  for (const Box& box : tier) {
    Line cells = draw_box(outline, box, look);
    line.pad_to(box.start).add(box.row == look.selected ? cells.select() : cells);
  }
  return line;
}

void report_flame(const Analysis& analysis, const ViewOptions& options, Report& report) {
  report.publish(outline_rows(analysis, Shape::calls, options));
  // The figure has controls of its own in place of these options.
  if (Illustrated* page = illustrated(report); page != nullptr && !options.search && !options.depth)
    return page->flame(flame_against_time(analysis));
  report.drawing([&](Page& page) { draw_flame(analysis, options, page); });
}

}  // namespace sonde::viewer
