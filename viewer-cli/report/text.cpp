// The renderer for terminals and text files, which also makes the screen's pages.

#include <algorithm>

#include "viewer-cli/report/renderers.hpp"
#include "viewer-cli/report/shown_columns.hpp"
#include "viewer-cli/text/table.hpp"

namespace sonde::viewer {
namespace {

// False if no column fills the room, so that each is as wide as its content.
bool fix_widths(ShownColumns& columns, int room) {
  constexpr int narrowest_fill = 12;
  ShownColumn* filling = nullptr;
  for (ShownColumn& column : columns) {
    column.indent = column.shown->show == Show::bar ? 1 : column.align() == Align::left ? 2 : 0;
    if (column.shown->show == Show::fill) {
      filling = &column;
    } else {
      column.width = column.shown->width;
      room -= column.indent + column.width;
    }
  }
  if (filling == nullptr) return false;
  filling->width = std::min(std::max(room, narrowest_fill), filling->shown->width) - filling->indent;
  return true;
}

// Any title stands over the first column, in the line of the headings. With none, there are no headings.
Lines fixed_lines(const ShownColumns& columns, const std::vector<SiteId>& links, const std::string& title) {
  Lines lines(links.size());
  Line top;
  for (const ShownColumn& column : columns) {
    const bool is_first = &column == columns.data();
    top.add_cell(is_first ? Line(title, Style::heading) : Line(column.shown->heading, Style::faint),
                 column.indent + column.width, column.align());
    for (std::size_t row = 0; row < links.size(); ++row) {
      Line& line = lines[row].link_to(links[row]);
      line.pad_to(line.width() + column.indent).add_cell(column.cells[row], column.width, column.align());
    }
  }
  if (!title.empty()) lines.insert(lines.begin(), top);
  return lines;
}

Lines flexible_lines(const ShownColumns& columns, const std::vector<SiteId>& links, const std::string& title,
                     int width) {
  std::vector<TextTable::Heading> headings;
  headings.reserve(columns.size());
  for (const ShownColumn& column : columns) headings.push_back({column.shown->heading, column.align()});
  TextTable table(headings);
  for (std::size_t row = 0; row < links.size(); ++row) {
    Lines cells;
    cells.reserve(columns.size());
    for (const ShownColumn& column : columns) cells.push_back(column.cells[row]);
    table.add_row(std::move(cells), links[row]);
  }
  Lines lines = table.lines(width);
  if (!title.empty()) lines.insert(lines.begin(), Line(title, Style::heading).cut_to(width));
  return lines;
}

SiteId link_among(const Values& values) {
  for (const Value& value : values) {
    if (const auto* line = std::get_if<Line>(&value.content); line != nullptr && line->link() != SiteId{})
      return line->link();
  }
  return {};
}

class TextReport final : public Report {
 public:
  explicit TextReport(Page page) : page_(std::move(page)) {}

  Lines& lines() { return page_.lines(); }

  bool is_for_people() const override { return true; }
  int width() const override { return page_.width(); }

  void show(const Table& table, const Layout& layout) override {
    const int room = layout.is_compact ? page_.width() : page_.limit();
    ShownColumns columns = columns_of(table, layout);
    const bool is_fixed = fix_widths(columns, room);
    std::vector<SiteId> links;
    table.rows.make([&](const Values& values) {
      SiteId& link = links.emplace_back(link_among(values));
      for (ShownColumn& column : columns) {
        const Line& cell = column.cells.emplace_back(column.cell(values.at(column.position)));
        if (link == SiteId{}) link = cell.link();
      }
    });
    if (links.empty()) return;
    std::erase_if(columns, [&](const ShownColumn& column) {
      return layout.drops_empty_columns && std::ranges::max(column.cells, {}, &Line::width).width() == 0;
    });
    const Lines lines = is_fixed ? fixed_lines(columns, links, layout.title)
                                 : flexible_lines(columns, links, layout.title, room);
    if (!layout.title.empty()) page_.gap();
    // What stands above the rows goes with the first.
    const std::size_t above = lines.size() - links.size();
    for (std::size_t index = 0; index < lines.size(); ++index)
      page_.add(lines[index], layout.priority ? layout.priority(std::max(index, above) - above) : Priority());
    if (table.rows.left_out > 0 && !layout.is_compact) page_.add(more_rows(table.rows.left_out));
  }

  void plots(std::span<const Plot> plots, int height) override {
    page_.add(draw_plots(plots, width(), height));
  }
  void heading(std::string_view text) override { page_.heading(text); }

  void paragraph(const Paragraph& paragraph) override {
    Lines lines = wrap(paragraph.lead, paragraph.text, width(), paragraph.style);
    lines.front().link_to(paragraph.link);
    page_.add(lines, paragraph.priority);
  }

  void warning(std::string_view text) override {
    page_.add(wrap(Line("! ", Style::warning), text, width(), Style::warning));
  }

  void line(const Line& line) override { page_.add(line); }
  void gap() override { page_.gap(); }
  void drawing(const std::function<void(Page&)>& draw) override { draw(page_); }
  void fit_to_terminal() override { page_.fit_to_terminal(); }
  void finish() override { page_.finish(); }

 private:
  Page page_;
};

}  // namespace

std::unique_ptr<Report> text_report(Page page) { return std::make_unique<TextReport>(std::move(page)); }

Lines text_lines(const Terminal& terminal, const std::function<void(Report&)>& write) {
  TextReport report{Page(terminal)};
  write(report);
  return std::move(report.lines());
}

}  // namespace sonde::viewer
