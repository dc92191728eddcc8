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

// A run's costs, with their shares and a bar.
class CostTable final : public OutlineTable {
 public:
  CostTable(const Outline& outline, int width, int room)
      : OutlineTable(outline),
        bar_width_(width >= 110  ? 8
                   : width >= 70 ? 4
                                 : 0) {
    std::vector<Field> all;
    for (std::size_t column = 0; column < outline.analysis().columns().size(); ++column) {
      for (const Scope scope : {Scope::inclusive, Scope::exclusive}) {
        Field& field = all.emplace_back(Field{column, scope});
        field.width = value_width + (has_share(field) ? share_width : 0) + bar_room(field);
      }
    }
    place_fields(std::move(all), room);
  }

  bool shows_both_scopes() const override { return true; }

  Lines heading() const override {
    Line names, scopes;
    for (std::size_t index = 0; index < fields().size(); ++index) {
      const Field& field = fields()[index];
      if (names.width() <= field.start) {
        const bool spans_two = index + 1 < fields().size() && fields()[index + 1].column == field.column;
        names.pad_to(field.start + 1)
            .add_cell(Line(column_of(field).name, Style::heading),
                      fields()[index + spans_two].end - field.start - 1);
      }
      const std::string scope = field.scope == Scope::inclusive ? "inclusive" : "exclusive";
      scopes.pad_to(field.start)
          .add_cell(title(field, has_share(field) ? scope : scope.substr(0, 4)),
                    field.width - bar_room(field), Align::right);
    }
    scopes = with_name(scopes, "");
    return outline().analysis().columns().size() == 1 ? Lines{scopes} : Lines{names, scopes};
  }

 private:
  bool has_share(const Field& field) const { return column_of(field).role == Column::Role::cost; }

  int bar_room(const Field& field) const {
    const Scope scope = outline().order().by_name ? outline().natural_scope() : outline().order().scope;
    return bar_width_ > 0 && field.column == 0 && field.scope == scope ? bar_width_ + 1 : 0;
  }

  Line cell(const Field& field, const std::vector<Cost>& costs) const override {
    constexpr double faint_share = 0.05;
    const double value = costs[field.column].in(field.scope);
    if (has_share(field) && (value == 0 || std::isnan(value))) return {};
    Line line = Line().add_cell(Line(quantity(value, column_of(field).unit)), value_width, Align::right);
    if (!has_share(field)) return line;
    const double share = share_of(value, outline().root().costs[field.column].inclusive);
    line.add_cell(Line(percent(share), share < faint_share ? Style::faint : Style::plain), share_width,
                  Align::right);
    return bar_room(field) > 0 ? line.add(" ").add(bar(share, bar_width_), Style::bar) : line;
  }

  int bar_width_;
};

// Two runs' costs, with a star on each change that counts.
class ChangeTable final : public OutlineTable {
 public:
  ChangeTable(const Outline& outline, const Comparison& comparison, int room)
      : OutlineTable(outline), comparison_(comparison) {
    std::vector<Field> all;
    for (const Column& column : outline.analysis().columns())
      all.push_back(
          {all.size(), outline.order().scope, std::max(value_width, Line(column.name).width()) + 2});
    place_fields(std::move(all), room);
  }

  bool shows_both_scopes() const override { return false; }

  Lines heading() const override {
    Line names;
    for (const Field& field : fields())
      names.add_cell(title(field, column_of(field).name), field.width, Align::right);
    return {with_name(
        names, outline().order().scope == Scope::inclusive ? "  (inclusive costs)" : "  (exclusive costs)")};
  }

 private:
  Line cell(const Field& field, const std::vector<Cost>& costs) const override {
    const auto in = [&](std::size_t column) { return costs[column].in(field.scope); };
    const Unit unit = column_of(field).unit;
    const double value = in(field.column);
    if (field.column != change_column)
      return Line().add_cell(Line(quantity(value, unit)), field.width, Align::right);
    const bool is_real = comparison_.is_real(in(before_column), in(after_column), in(error_column));
    const Style style = !is_real ? Style::faint : value > 0 ? Style::bad : Style::good;
    return Line().add_cell(Line(signed_quantity(value, unit) + (is_real ? "*" : " "), style), field.width,
                           Align::right);
  }

  const Comparison& comparison_;
};

}  // namespace

std::unique_ptr<OutlineTable> outline_table(const Outline& outline, int width, int room) {
  if (const auto* comparison = dynamic_cast<const Comparison*>(&outline.analysis().experiment()))
    return std::make_unique<ChangeTable>(outline, *comparison, room);
  return std::make_unique<CostTable>(outline, width, room);
}

bool OutlineTable::is_sorted_by(const Field& field) const {
  return field.column == outline_.order().column && field.scope == outline_.order().scope;
}

void OutlineTable::place_fields(std::vector<Field> fields, int room) {
  for (fields_ = std::move(fields);; ++hidden_) {
    int position = 0;
    for (Field& field : fields_) {
      field.start = position;
      position = field.end = position + field.width;
    }
    if (position <= room || fields_.size() == 1) return;
    fields_.erase(is_sorted_by(fields_.back()) ? fields_.begin() : fields_.end() - 1);
  }
}

Line OutlineTable::title(const Field& field, const std::string& text) const {
  return Line((!outline_.order().by_name && is_sorted_by(field) ? "▼" : "") + text, Style::heading);
}

Line OutlineTable::with_name(Line titles, std::string_view remark) const {
  titles.pad_to(numbers_width() + 1).add(outline_.order().by_name ? "▼name" : "name", Style::heading);
  return titles.add(remark, Style::faint)
      .add(hidden_ > 0 ? fmt::format("  ({} more: s)", hidden_) : "", Style::faint);
}

Line OutlineTable::numbers(const std::vector<Cost>& costs) const {
  Line line;
  for (const Field& field : fields_) line.add(cell(field, costs)).pad_to(field.end);
  return line.add(" ");
}

std::string OutlineTable::place(const Row& row) const {
  const CallTree& tree = outline_.analysis().tree();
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
  const bool in_mpi = is_mpi(outline_.analysis().tree().site(row.site));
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
