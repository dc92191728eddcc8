#include "viewer-cli/views/outline_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

constexpr int value_width = 9;
constexpr int share_width = 6;

}  // namespace

std::vector<OutlineTable::Field> OutlineTable::all_fields(const Outline& outline) {
  std::vector<Field> fields;
  for (std::size_t column = 0; column < outline.analysis().columns().size(); ++column) {
    if (outline.analysis().experiment().is_comparison()) {
      fields.push_back({column, outline.order().scope});
    } else {
      fields.push_back({column, Scope::inclusive});
      fields.push_back({column, Scope::exclusive});
    }
  }
  return fields;
}

OutlineTable::OutlineTable(const Outline& outline, int width, int room)
    : outline_(outline),
      analysis_(outline.analysis()),
      bar_width_(width >= 110  ? 8
                 : width >= 70 ? 4
                               : 0),
      fields_(all_fields(outline)) {
  const Order& order = outline.order();
  const auto is_sorted_by = [&](const Field& field) {
    return field.column == order.column && field.scope == order.scope;
  };
  for (;;) {
    int position = 0;
    for (Field& field : fields_) {
      field.start = position;
      position = field.end = position + width_of(field);
    }
    if (position <= room || fields_.size() == 1) break;
    fields_.erase(is_sorted_by(fields_.back()) ? fields_.begin() : fields_.end() - 1);
  }
}

bool OutlineTable::has_share(const Field& field) const {
  return !analysis_.columns()[field.column].formula && !analysis_.experiment().is_comparison();
}

bool OutlineTable::has_bar(const Field& field) const {
  const Scope scope = outline_.order().by_name ? outline_.natural_scope() : outline_.order().scope;
  return bar_width_ > 0 && field.column == 0 && field.scope == scope && has_share(field);
}

int OutlineTable::width_of(const Field& field) const {
  if (analysis_.experiment().is_comparison())
    return std::max(value_width + 2, Line(analysis_.columns()[field.column].name).width() + 2);
  return value_width + (has_share(field) ? share_width : 0) + (has_bar(field) ? bar_width_ + 1 : 0);
}

Lines OutlineTable::heading() const {
  const bool compares = analysis_.experiment().is_comparison();
  const Order& order = outline_.order();
  Line names, scopes;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const Field& field = fields_[index];
    const std::string& name = analysis_.columns()[field.column].name;
    if (names.width() <= field.start) {
      const bool spans_two = index + 1 < fields_.size() && fields_[index + 1].column == field.column;
      names.pad_to(field.start + 1)
          .add_cell(Line(name, Style::heading), fields_[index + spans_two].end - field.start - 1);
    }
    const bool sorted = !order.by_name && order.column == field.column && order.scope == field.scope;
    std::string title = field.scope == Scope::inclusive ? "inclusive" : "exclusive";
    if (!has_share(field)) title = compares ? name : title.substr(0, 4);
    scopes.pad_to(field.start)
        .add_cell(Line((sorted ? "▼" : "") + title, Style::heading),
                  field.end - field.start - (has_bar(field) ? bar_width_ + 1 : 0), Align::right);
  }
  scopes.pad_to(numbers_width() + 1).add(order.by_name ? "▼name" : "name", Style::heading);
  if (compares)
    scopes.add(order.scope == Scope::inclusive ? "  (inclusive costs)" : "  (exclusive costs)", Style::faint);
  if (const std::size_t hidden = all_fields(outline_).size() - fields_.size(); hidden > 0) {
    scopes.add(fmt::format("  ({} more: s)", hidden), Style::faint);
  }
  return compares || analysis_.columns().size() == 1 ? Lines{scopes} : Lines{names, scopes};
}

Line OutlineTable::numbers(const std::vector<Cost>& costs) const {
  Line line;
  for (const Field& field : fields_) {
    const Unit unit = analysis_.columns()[field.column].unit;
    const double value = costs[field.column].in(field.scope);
    const double share = share_of(value, outline_.root().costs[field.column].inclusive);
    if (analysis_.experiment().is_comparison() && field.column == change_column) {
      const bool real = analysis_.experiment().comparison->is_real(costs[before_column].in(field.scope),
                                                                   costs[after_column].in(field.scope),
                                                                   costs[error_column].in(field.scope));
      line.add_cell(Line(signed_quantity(value, unit) + (real ? "*" : " "), !real       ? Style::faint
                                                                            : value > 0 ? Style::bad
                                                                                        : Style::good),
                    field.end - field.start, Align::right);
    } else if (!has_share(field)) {
      line.add_cell(Line(quantity(value, unit)), field.end - field.start, Align::right);
    } else if (value != 0 && !std::isnan(value)) {
      line.add_cell(Line(quantity(value, unit)), value_width, Align::right);
      line.add_cell(Line(percent(share), share < 0.05 ? Style::faint : Style::plain), share_width,
                    Align::right);
      if (has_bar(field)) line.add(" ").add(bar(share, bar_width_), Style::bar);
    }
    line.pad_to(field.end);
  }
  return line.add(" ");
}

std::string OutlineTable::place(const Row& row) const {
  const CallTree& tree = analysis_.tree();
  const Site& site = tree.site(row.site);
  if (row.kind == Kind::loop || row.kind == Kind::line) {
    return row.depth > 0 || is_top_down(outline_.shape())
               ? ""
               : "in " + tree.site_at(tree[row.nodes.front()].frame).short_name();
  }
  if (row.kind == Kind::file && row.depth == 0) return std::string(base_name(site.module));
  if (row.kind != Kind::function) return "";
  if (row.call != SiteId::root)
    return (is_top_down(outline_.shape()) ? "from " : "at ") + tree.site(row.call).location();
  const bool same_module = row.depth > 0 && tree.site(row.parent->site).module == site.module;
  const bool says_module = outline_.name(row).starts_with(base_name(site.module));
  return site.line == 0 && (same_module || says_module) ? "" : site.location();
}

Line OutlineTable::label(const Row& row, int room, bool full_name, bool found) const {
  const bool in_mpi = is_mpi(analysis_.tree().site(row.site));
  const std::string_view mark = row.inlined ? " [inlined]" : "";
  const Style style = found                                            ? Style::match
                      : row.kind == Kind::loop                         ? Style::loop
                      : row.kind == Kind::line                         ? Style::faint
                      : row.inlined                                    ? Style::inlined
                      : row.kind == Kind::entry || !is_frame(row.kind) ? Style::strong
                      : in_mpi                                         ? Style::mpi
                                                                       : Style::plain;
  const int name_room = room - static_cast<int>(mark.size());
  Line line(full_name ? outline_.full_name(row) : fitted_name(outline_.name(row), name_room), style);
  line.cut_to(std::max(name_room, 1)).add(mark, Style::faint);
  if (const Line where(place(row), Style::faint);
      where.width() > 0 && line.width() + 2 + std::min(where.width(), 14) <= room) {
    line.add("  ").add(where);
  }
  return line.cut_to(room);
}

}  // namespace sonde::viewer
