// The matrix of bytes from rank to rank.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "viewer-cli/report/illustrated.hpp"
#include "viewer-cli/report/page.hpp"
#include "viewer-cli/text/table.hpp"
#include "viewer-cli/topics/mpi/topic.hpp"

namespace sonde::viewer {
namespace {

constexpr int label_width = 9;
constexpr int number_width = 10;

void draw_numbers(const Traffic& traffic, std::uint32_t ranks, Page& page) {
  std::vector<TextTable::Heading> headings{{"from"}};
  for (std::uint32_t to = 0; to < ranks; ++to) headings.push_back({fmt::format("to {}", to)});
  TextTable table(headings);
  for (std::uint32_t from = 0; from < ranks; ++from) {
    std::vector<Line> cells{Line(std::to_string(from))};
    for (std::uint32_t to = 0; to < ranks; ++to) {
      const auto found = traffic.find({from, to});
      cells.push_back(found != traffic.end() ? Line(quantity(found->second.bytes, Unit::bytes))
                                             : Line("·", Style::faint));
    }
    table.add_row(std::move(cells));
  }
  page.add(table.lines(page.limit()));
}

// Each shade stands for four times as much as the one before.
void draw_shades(const Traffic& traffic, std::uint32_t ranks, Page& page) {
  constexpr std::array<std::string_view, 4> shades{"█", "▓", "▒", "░"};
  constexpr int most_cells = 32;
  constexpr std::uint32_t label_every = 4;
  const std::uint32_t room = std::clamp((page.width() - label_width) / 2, 1, most_cells);
  const std::uint32_t block = (ranks - 1) / room + 1, cells = (ranks - 1) / block + 1;
  std::vector<double> bytes(static_cast<std::size_t>(cells) * cells);
  for (const auto& [ends, messages] : traffic)
    bytes[ends.first / block * cells + ends.second / block] += messages.bytes;
  const double most = *std::ranges::max_element(bytes);

  Line top = Line().add_cell(Line("to ", Style::faint), label_width, Align::right);
  for (std::uint32_t to = 0; to < cells; to += label_every)
    top.add_cell(Line(std::to_string(to * block), Style::faint), 2 * label_every);
  page.add(top.cut_to(page.limit()));
  for (std::uint32_t from = 0; from < cells; ++from) {
    Line line =
        Line().add_cell(Line(fmt::format("{} ", from * block), Style::faint), label_width, Align::right);
    for (const double amount : std::span(bytes).subspan(static_cast<std::size_t>(from) * cells, cells)) {
      std::size_t shade = 0;
      for (double limit = most / 4; shade + 1 < shades.size() && amount <= limit; limit /= 4) ++shade;
      line.add(amount > 0 ? Line(repeated(shades[shade], 2), Style::mpi) : Line("· ", Style::faint));
    }
    page.add(line);
  }
  std::string legend = block > 1 ? fmt::format("A cell is {0} by {0} ranks. Up to:", block) : "Up to:";
  double limit = most;
  for (const std::string_view shade : shades) {
    legend += fmt::format(" {} {}", shade, quantity(limit, Unit::bytes));
    limit /= 4;
  }
  page.add(wrap(Line("  "), legend, page.width(), Style::faint));
}

}  // namespace

void report_traffic(const Traffic& traffic, std::uint32_t rank_count, Report& report) {
  const auto describe = [](const Traffic::value_type& flow) {
    return Values{flow.first.first, flow.first.second, flow.second.count, flow.second.bytes};
  };
  report.publish(
      {"traffic",
       {{"from", Type::number}, {"to", Type::number}, {"messages", Type::count}, {"bytes", Type::bytes}},
       rows_of(traffic, all_rows, describe)});
  if (traffic.empty()) return;
  for (const auto& [ends, messages] : traffic)
    rank_count = std::max({rank_count, ends.first + 1, ends.second + 1});
  report.heading("Bytes from rank to rank, without collectives");
  if (Illustrated* page = illustrated(report)) {
    RankMatrix matrix(rank_count, Unit::bytes, "sends to");
    for (const auto& [ends, messages] : traffic) matrix.add(ends.first, ends.second, messages.bytes);
    return page->matrix(matrix);
  }
  const auto fitting = static_cast<std::uint32_t>(std::max(report.width() - label_width, 0) / number_width);
  report.drawing(
      [&](Page& page) { (rank_count <= fitting ? draw_numbers : draw_shades)(traffic, rank_count, page); });
}

}  // namespace sonde::viewer
