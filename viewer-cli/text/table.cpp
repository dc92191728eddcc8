#include "viewer-cli/text/table.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

constexpr int gap = 2;
constexpr int narrowest_cut = 10;

// If a cell that is too wide starts with a short C++ name, that loses its outer namespaces before its end.
Line fitted(const Line& cell, int width) {
  if (cell.width() <= width) return cell;
  const Span& name = cell.spans().front();
  if (short_name(name.text) != name.text) return cell;
  Line line(fitted_name(name.text, width), name.style);
  for (const Span& span : std::span(cell.spans()).subspan(1)) line.add(span.text, span.style);
  return line;
}

}  // namespace

void TextTable::add_row(std::vector<Line> cells, SiteId link) {
  cells.resize(headings_.size());
  rows_.emplace_back(std::move(cells), link);
}

Lines TextTable::lines(int width) const {
  std::vector<Line> titles;
  std::vector<int> widths;
  widths.reserve(headings_.size());
  for (const Heading& heading : headings_)
    widths.push_back(titles.emplace_back(heading.title, Style::faint).width());
  for (const auto& [cells, link] : rows_) {
    for (std::size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], std::min(cells[column].width(), width));
  }
  const int gaps = gap * static_cast<int>(widths.size());
  for (int excess = std::reduce(widths.begin(), widths.end()) + gaps - width; excess > 0; --excess) {
    int* widest = nullptr;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (headings_[column].align == Align::left &&
          widths[column] > (widest != nullptr ? *widest : narrowest_cut))
        widest = &widths[column];
    }
    if (widest == nullptr) break;
    --*widest;
  }

  const auto lay_out = [&](const std::vector<Line>& cells) {
    Line line;
    for (std::size_t column = 0; column < widths.size(); ++column)
      line.pad_to(line.width() + gap)
          .add_cell(fitted(cells[column], widths[column]), widths[column], headings_[column].align);
    return line.cut_to(width);
  };
  Lines lines{lay_out(titles)};
  for (const auto& [cells, link] : rows_) lines.push_back(lay_out(cells).link_to(link));
  return lines;
}

}  // namespace sonde::viewer
