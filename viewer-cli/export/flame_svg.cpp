// A flame graph in one SVG file, which zooms on a click and searches on Ctrl-F.

#include <fmt/format.h>

#include <algorithm>

#include "common/text.hpp"
#include "viewer-cli/export/exports.hpp"
#include "viewer-cli/views/flame.hpp"

namespace sonde::viewer {
namespace {

constexpr double picture_width = 1200, margin = 10, graph_width = picture_width - 2 * margin;
constexpr double box_height = 17, top_room = 56, bottom_room = 30;
constexpr double letter_width = 7.3;
constexpr double narrowest_share = 1e-4;  // a browser chokes on a million boxes

// It reads names from the boxes as text, so none is ever part of it.
constexpr std::string_view script = R"js(<script><![CDATA[
const byId = id => document.getElementById(id);
const boxes = [...document.querySelectorAll("#graph g")].map(g => ({
  g, rect: g.children[1], text: g.children[2], name: g.dataset.name,
  x: +g.dataset.x, width: +g.dataset.width, depth: +g.dataset.depth}));
function zoom(top) {
  const slack = 1e-8, span = +byId("graph").dataset.width;
  for (const box of boxes) {
    const overlaps = box.x < top.x + top.width - slack && box.x + box.width > top.x + slack;
    box.g.style.display = overlaps ? "" : "none";
    if (!overlaps) continue;
    const above = box.depth < top.depth;
    const x = above ? 0 : (box.x - top.x) / top.width * span;
    const width = above ? span : box.width / top.width * span;
    const room = Math.floor((width - 6) / 7.3);
    box.g.style.opacity = above ? 0.5 : 1;
    box.rect.setAttribute("x", x);
    box.rect.setAttribute("width", width);
    box.text.setAttribute("x", x + 3);
    box.text.textContent =
        room < 3 ? "" : box.name.length <= room ? box.name : box.name.slice(0, room - 1) + "\u2026";
  }
}
function search(text) {
  let pattern = null, share = 0, end = 0;
  try { pattern = text ? new RegExp(text, "i") : null; } catch (error) { pattern = {test: name => name.includes(text)}; }
  for (const box of boxes) {
    const found = pattern !== null && pattern.test(box.name);
    box.rect.style.fill = found ? "#e066ff" : "";
    if (found && box.x >= end - 1e-8) { share += box.width; end = box.x + box.width; }
  }
  byId("search").textContent = pattern ? `Found: ${(100 * share).toFixed(1)}%` : "Search";
}
const ask = () => search(prompt("Search for a regular expression") || "");
for (const box of boxes) {
  box.g.onclick = () => zoom(box);
  box.g.onmouseover = () => { byId("details").textContent = box.g.children[0].textContent; };
}
byId("reset").onclick = () => zoom(boxes[0]);
byId("search").onclick = ask;
addEventListener("keydown", event => {
  if ((event.ctrlKey || event.metaKey) && event.key === "f") { event.preventDefault(); ask(); }
});
]]></script>
)js";

std::string escaped(std::string_view text) {
  std::string safe = printable(text), result;
  // XML has no place for U+FFFE and U+FFFF.
  for (const std::string_view forbidden : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (std::size_t at = 0; (at = safe.find(forbidden, at)) != safe.npos;)
      safe.replace(at, forbidden.size(), "?");
  }
  for (const char letter : safe) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

std::string colour_of(const Outline& outline, const Row& row) {
  if (row.kind == Kind::root) return "#d0d0d0";
  const std::size_t index = colour_index(outline.name(row));
  if (outline.analysis().activities()[row.nodes.front()] != Activity::computing)
    return fmt::format("hsl({},55%,{}%)", 215 + index % 30, 72 + index / 30 % 10);
  return fmt::format("hsl({},85%,{}%)", 8 + index % 42, (row.inlined ? 78 : 60) + index / 42 % 10);
}

struct PlacedBox {
  double start;  // as a share of the whole
  double share;
  int depth;
  std::string name, title, colour;
};

std::vector<PlacedBox> place_boxes(const Analysis& analysis) {
  Outline outline(analysis, Shape::calls);
  std::vector<PlacedBox> boxes;
  std::vector<double> free{0};  // by depth: where the next box starts
  const auto place = [&](Row& row) {
    const double cost = row.costs[0].inclusive, share = row.depth < 0 ? 1 : share_of(cost, analysis.total());
    if (!(share >= narrowest_share)) return false;
    free.resize(row.depth + 2);
    const double start = free.back();
    free.back() += share;
    free.push_back(start);
    boxes.push_back({start, share, row.depth + 1, outline.name(row),
                     fmt::format("{} ({}, {})", outline.full_name(row),
                                 quantity(cost, analysis.metric().unit), percent(share)),
                     colour_of(outline, row)});
    return true;
  };
  place(outline.root());
  outline.walk(outline.root(), place);
  return boxes;
}

}  // namespace

void write_flame_svg(const Analysis& analysis, Output& output) {
  const std::vector<PlacedBox> boxes = place_boxes(analysis);
  const int deepest = std::ranges::max_element(boxes, {}, &PlacedBox::depth)->depth;
  const double height = top_room + (deepest + 1) * box_height + bottom_room;
  const std::string limits = analysis.settings().limits();
  output.write(fmt::format(R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="monospace" font-size="12">
<style>#graph g, #reset, #search {{ cursor: pointer }} #graph g:hover rect {{ stroke: black }}</style>
<rect width="100%" height="100%" fill="#fbfbf8"/>
<text x="50%" y="22" text-anchor="middle" font-size="16">{2}</text>
<text x="50%" y="40" text-anchor="middle" fill="#666">{3}</text>
<text id="reset" x="{4}" y="22" fill="#05a">Reset zoom</text>
<text id="search" x="{5}" y="22" text-anchor="end" fill="#05a">Search</text>
<text id="details" x="{4}" y="{6}"></text>
<g id="graph" transform="translate({4} 0)" data-width="{7}">
)svg",
                           picture_width, height, escaped(analysis.experiment().title),
                           escaped(analysis.metric().name + (limits.empty() ? "" : ", " + limits)), margin,
                           picture_width - margin, height - margin, graph_width));
  for (const PlacedBox& box : boxes) {
    const double x = box.start * graph_width, width = box.share * graph_width;
    const double y = top_room + (deepest - box.depth) * box_height;
    const int room = static_cast<int>(std::min(width - 6, graph_width) / letter_width);
    output.write(fmt::format(
        R"(<g data-name="{}" data-x="{:.10f}" data-width="{:.10f}" data-depth="{}"><title>{}</title>)"
        R"(<rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" rx="2" fill="{}"/><text x="{:.2f}" y="{}">{}</text></g>)"
        "\n",
        escaped(box.name), box.start, box.share, box.depth, escaped(box.title), x, y, width, box_height - 1,
        box.colour, x + 3, y + 12, room < 3 ? "" : escaped(Line(box.name).cut_to(room).plain())));
  }
  output.write("</g>\n");
  output.write(script);
  output.write("</svg>\n");
}

}  // namespace sonde::viewer
