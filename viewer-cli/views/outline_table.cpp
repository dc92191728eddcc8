#include "viewer-cli/views/outline_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "common/text.hpp"
#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/views/search.hpp"

namespace sonde::viewer {
namespace {

constexpr int value_width = 9;
constexpr int share_width = 6;

// The rows of a report: which are shown, and what is left out below each.
class Selection {
 public:
  using Show = std::function<void(const Row&)>;
  using ShowRest = std::function<void(const Row& parent, std::size_t count, const std::vector<Cost>&)>;

  Selection(Outline& outline, const ViewOptions& options) : outline_(outline), options_(options) {
    if (!options.sort.empty()) outline.sort(parse_order(outline, options.sort));
    if (options.search) search_.emplace(outline.analysis(), *options.search);
    if (options.hot_path) hot_path_ = outline.hot_path(outline.root());
    const Order& order = outline.order();
    column_ = outline.analysis().columns()[order.column].formula ? 0 : order.column;
    least_ = options.min_share.value_or(0) * outline.root().costs[column_].inclusive;
  }

  void run(const Show& show, const ShowRest& show_rest) {
    std::vector<Level> levels(1);
    const auto enter = [&](Row& row) {
      Level& level = levels.back();
      const bool found = level.found || !search_ || search_->finds(row);
      if (!found && !leads_to_match(row)) return false;
      if (options_.hot_path && std::ranges::find(hot_path_, &row) == hot_path_.end()) return false;
      if (level.shown >= options_.limit.value_or(SIZE_MAX) || (found && is_small(row))) {
        leave_out(row, level);
        return false;
      }
      ++level.shown;
      show(row);
      if (row.depth + 1 >= options_.depth.value_or(INT32_MAX)) return false;
      levels.push_back({.found = found});
      return true;
    };
    outline_.walk(outline_.root(), enter, [&](Row& row) {
      const Level& level = levels.back();
      // A parent with nothing shown below it already has the sum.
      if (level.left_out > 0 && (level.shown > 0 || row.depth < 0))
        show_rest(row, level.left_out, level.rest);
      levels.pop_back();
    });
  }

 private:
  struct Level {
    bool found = false;
    std::size_t shown = 0;
    std::size_t left_out = 0;
    std::vector<Cost> rest;
  };

  bool leads_to_match(Row& row) const {
    if (!search_->may_find_below(outline_, row)) return false;
    return row.kind != Kind::module || std::ranges::any_of(outline_.children(row), [&](const Row* file) {
             return search_->finds(*file) || search_->may_find_below(outline_, *file);
           });
  }

  bool is_small(const Row& row) const {
    // A loop with no cost of its own may hold the hottest one.
    const bool leads_on = is_top_down(outline_.shape()) ||
                          (row.depth > 0 && (row.kind == Kind::loop || row.kind == Kind::line));
    const Scope scope = leads_on ? Scope::inclusive : outline_.order().scope;
    double size = row.costs[column_].in(scope);
    if (outline_.analysis().experiment().is_comparison())
      size = std::max(size, row.costs[after_column].in(scope));
    return least_ > 0 && size < least_;
  }

  void leave_out(const Row& row, Level& level) const {
    const std::vector<Column>& columns = outline_.analysis().columns();
    // Rows at the top of the other views overlap, so their inclusive costs have no sum.
    const bool overlap =
        !is_top_down(outline_.shape()) && (row.depth == 0 || outline_.shape() != Shape::bottom_up);
    ++level.left_out;
    level.rest.resize(columns.size());
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const bool derived = columns[column].formula.has_value();
      level.rest[column].inclusive += derived || overlap ? NAN : row.costs[column].inclusive;
      level.rest[column].exclusive += derived ? NAN : row.costs[column].exclusive;
    }
  }

  Outline& outline_;
  const ViewOptions& options_;
  std::optional<Search> search_;
  std::vector<Row*> hot_path_;
  std::size_t column_ = 0;
  double least_ = 0;
};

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

Order parse_order(const Outline& outline, const std::string& text) {
  Order order{.by_name = text == "name", .scope = outline.natural_scope()};
  std::string name = text;
  for (const auto& [word, scope] :
       {std::pair("inclusive", Scope::inclusive), std::pair("exclusive", Scope::exclusive)}) {
    if (text == word) return {.column = outline.order().column, .scope = scope};
    if (!text.ends_with(std::string(":") + word)) continue;
    order.scope = scope;
    name.resize(text.rfind(':'));
  }
  if (order.by_name) return order;
  std::vector<std::string> names;
  for (const Column& column : outline.analysis().columns()) {
    if (column.name == name ||
        lower_case(column.name.substr(0, column.name.find(" ("))) == lower_case(name)) {
      order.column = names.size();
      return order;
    }
    names.push_back(column.name);
  }
  throw Error("cannot sort by '" + text + "'; the choices are inclusive, exclusive, name, " +
              joined(names, ", "));
}

void print_outline(const Analysis& analysis, Shape shape, const ViewOptions& options, Page& page) {
  ViewOptions shown = options;
  if (!options.all && !options.min_share && !options.limit && !options.search) shown.min_share = 0.005;
  if (!options.all && !options.depth && !options.hot_path && shape == Shape::bottom_up) shown.depth = 5;
  Outline outline(analysis, shape);
  Selection selection(outline, shown);
  const OutlineTable table(outline, page.width(), INT32_MAX);
  const int room = std::max(page.limit() - table.numbers_width() - 1, 30);
  const int step = page.width() >= 120 ? 2 : 1;
  // Past half of the room, a number takes over from indentation.
  const auto indent = [&, most = std::min(room / 2, 120)](int depth) {
    return depth * step <= most
               ? Line().pad_to(1 + depth * step)
               : Line().add_cell(Line(fmt::format("[{}] ", depth), Style::faint), most + 2, Align::right);
  };
  page.add(table.heading());
  bool left_out = false;
  selection.run(
      [&](const Row& row) {
        const Line margin = indent(row.depth);
        page.add(table.numbers(row.costs).add(margin).add(
            table.label(row, room - margin.width(), options.full_names)));
      },
      [&](const Row& parent, std::size_t count, const std::vector<Cost>& costs) {
        left_out = true;
        page.add(table.numbers(costs)
                     .add(indent(parent.depth + 1))
                     .add(fmt::format("… {} more", count), Style::faint));
      });
  if (left_out && shown.min_share && !options.min_share) {
    page.add({Line(), Line("Rows below 0.5% are left out; --all shows them.", Style::faint)});
  }
}

void write_outline(const Analysis& analysis, Shape shape, const ViewOptions& options, DataWriter& data) {
  std::vector<std::string> keys{"id",     "parent", "depth", "kind",   "name",      "inlined",
                                "module", "file",   "line",  "offset", "call_file", "call_line"};
  const std::size_t described = keys.size();
  for (const Column& column : analysis.columns()) {
    const bool is_first = keys.size() == described && !analysis.experiment().is_comparison();
    keys.push_back(is_first ? "inclusive" : "inclusive:" + column.name);
    keys.push_back(is_first ? "exclusive" : "exclusive:" + column.name);
  }
  Outline outline(analysis, shape);
  Selection selection(outline, options);
  data.table("rows", keys);
  std::vector<std::size_t> ids;  // of the row last written at each depth
  std::size_t next_id = 0;
  const auto write = [&](int depth, std::vector<Value> description, const std::vector<Cost>& costs) {
    ids.resize(depth);
    std::vector<Value> values{next_id, ids.empty() ? Value() : Value(ids.back()), depth};
    ids.push_back(next_id++);
    std::ranges::move(description, std::back_inserter(values));
    values.resize(described);
    for (const Cost& cost : costs) values.insert(values.end(), {cost.inclusive, cost.exclusive});
    data.row(values);
  };
  selection.run(
      [&](const Row& row) {
        const CallTree& tree = analysis.tree();
        const Site &site = tree.site(row.site), &call = tree.site(row.call);
        const bool is_group = row.kind == Kind::module || row.kind == Kind::file;
        const std::string_view module =
            row.kind == Kind::line ? tree.site_at(tree[row.nodes.front()].frame).module : site.module;
        write(row.depth,
              {kind_name(row.kind), outline.full_name(row), row.inlined, text_or_nothing(module),
               text_or_nothing(row.kind == Kind::module ? "" : site.file),
               number_or_nothing(is_group ? 0 : site.line), number_or_nothing(is_group ? 0 : site.offset),
               text_or_nothing(call.file), number_or_nothing(call.line)},
              row.costs);
      },
      [&](const Row& parent, std::size_t count, const std::vector<Cost>& costs) {
        write(parent.depth + 1, {"rest", fmt::format("{} more", count), false}, costs);
      });
}

}  // namespace sonde::viewer
