#pragma once

// A table is typed columns and rows of values. Programs get it as it is. People get a layout of it: some of
// its columns, under headings, and formatted by their types.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "viewer-cli/text/line.hpp"
#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {

// Styled text that says as much as fits in `room` cells.
using Fitted = std::function<Line(int room)>;

// Nothing, a truth value, a number, text or a list of numbers. Styled text is for derived columns, and its
// link becomes the row's.
struct Value {
  Value() = default;
  Value(bool truth) : content(truth) {}
  template <std::integral Integer>
  Value(Integer number) : content(static_cast<std::int64_t>(number)) {}
  Value(double number) : content(number) {}
  Value(std::optional<double> number);
  Value(const char* text) : content(std::string(text)) {}
  Value(std::string_view text) : content(std::string(text)) {}
  Value(std::string text) : content(std::move(text)) {}
  Value(Numbers numbers) : content(std::move(numbers)) {}
  Value(Line line);
  Value(Fitted line);
  // Inlined, these make GCC 12 see uninitialised strings that are not there.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Numbers, Line, Fitted> content;
};
using Values = std::vector<Value>;

inline Value text_or_nothing(std::string_view text) { return text.empty() ? Value() : Value(text); }
template <class Number>
Value number_or_nothing(Number number) {
  return number == 0 ? Value() : Value(number);
}

enum class Type : std::uint8_t { text, truth, number, count, seconds, bytes, bandwidth, share };

struct TableColumn {
  TableColumn(const char* key) : key(key) {}
  TableColumn(std::string key, Type type) : key(std::move(key)), type(type) {}
  TableColumn(std::string key, Unit unit);

  std::string key;  // in JSON and CSV, and so promised to users
  Type type = Type::text;
  bool is_derived = false;
};
using TableColumns = std::vector<TableColumn>;

// A column that only layouts use, since programs can work it out from the others.
TableColumn derived(std::string key, Type type = Type::text);

// Rows are made when a renderer asks for them, so a table that nobody wants costs nothing, and one of a
// million rows needs no memory.
using AddRow = std::function<void(const Values&)>;
struct Rows {
  std::function<void(const AddRow&)> make;
  std::size_t left_out = 0;
};

// A row for each of the first `most` items, which must outlive the table.
template <class Items, class Describe>
Rows rows_of(const Items& items, std::size_t most, Describe describe) {
  const std::size_t count = std::min(items.size(), most);
  return {[first = items.begin(), count, describe](const AddRow& add) {
            auto item = first;
            for (std::size_t row = 0; row < count; ++row) add(describe(*item++));
          },
          items.size() - count};
}
constexpr std::size_t all_rows = SIZE_MAX;

struct Table {
  std::string_view key;
  TableColumns columns;
  Rows rows;
};

// What a short terminal can do without, from the last to go to the first.
enum class Need : std::uint8_t {
  always,
  main_row,
  gap,
  first_detail,
  remark,
  side_table,
  early_row,
  footnote,
  later_detail,
  later_row
};

// Within a need, later rows go before earlier ones, and those of later lists first. Equals go together.
struct Priority {
  Need need = Need::always;
  std::size_t row = 0;
  std::size_t list = 0;

  auto operator<=>(const Priority&) const = default;
};

enum class Show : std::uint8_t {
  value,
  nonzero,  // blank for 0, like the next two
  rounded,
  in_full,  // "12,000" and not "12.0 k"
  bar,      // of a share
  fill,     // in the room that the other columns leave, which then need a width each
};

struct Shown {
  std::string heading;
  std::string key;
  Show show = Show::value;
  int width = 0;  // for `fill`, at most
  Style style = Style::plain;
};

struct Layout {
  std::string title;
  std::vector<Shown> columns;
  bool drops_empty_columns = false;
  // Part of an overview: it keeps to the page's width even in a file, and does not count the rows left out.
  bool is_compact = false;
  std::function<Priority(std::size_t row)> priority;
};

}  // namespace sonde::viewer
