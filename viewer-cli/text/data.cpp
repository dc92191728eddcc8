#include "viewer-cli/text/data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/error.hpp"
#include "common/text.hpp"
#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {
namespace {

std::string json_value(const Value& value) {
  if (const auto* truth = std::get_if<bool>(&value.content)) return *truth ? "true" : "false";
  if (const auto* integer = std::get_if<std::int64_t>(&value.content)) return std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&value.content)) return json_number(*number);
  if (const auto* text = std::get_if<std::string>(&value.content)) return json_string(*text);
  if (const auto* numbers = std::get_if<Numbers>(&value.content)) {
    std::string list;
    for (const std::uint32_t number : *numbers) list += (list.empty() ? "" : ", ") + std::to_string(number);
    return "[" + list + "]";
  }
  return "null";
}

// Streams, with one row on a line, so that a large view needs no memory and suits grep.
class JsonWriter final : public DataWriter {
 public:
  explicit JsonWriter(Output& output) : output_(output) {}

  void fact(std::string_view key, const Value& value) override {
    if (open_ == Open::table) close();
    start_item();
    output_.write(json_string(key) + ": " + json_value(value));
  }

  void group(std::string_view key) override { open(key, Open::group); }

  void table(std::string_view key, std::vector<std::string> columns) override {
    open(key, Open::table);
    keys_ = std::move(columns);
    for (std::string& column : keys_) column = json_string(column) + ": ";
  }

  void row(const std::vector<Value>& values) override {
    start_item();
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      output_.write(i == 0 ? "{" : ", ");
      output_.write(keys_[i]);
      output_.write(json_value(values.at(i)));
    }
    output_.write("}");
  }

  void finish() override {
    close();
    output_.write("\n}\n");
  }

 private:
  enum class Open { nothing, group, table };

  void start_item() {
    output_.write(!first_ ? "," : open_ == Open::nothing ? "{" : "");
    output_.write(open_ == Open::nothing ? "\n  " : "\n    ");
    first_ = false;
  }

  void open(std::string_view key, Open kind) {
    close();
    start_item();
    output_.write(json_string(key) + (kind == Open::table ? ": [" : ": {"));
    open_ = kind;
    first_ = true;
  }

  void close() {
    if (open_ == Open::nothing) return;
    output_.write(first_ ? "" : "\n  ");
    output_.write(open_ == Open::table ? "]" : "}");
    open_ = Open::nothing;
    first_ = false;
  }

  Output& output_;
  Open open_ = Open::nothing;
  bool first_ = true;
  std::vector<std::string> keys_;
};

// A spreadsheet runs a cell that starts with one of = + - @, and shows it as text after an apostrophe.
std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (trimmed(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
  if (cell.find_first_of("\",; ") == cell.npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + "\"";
}

std::string csv_cell(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.content)) return csv_text(*text);
  if (const auto* numbers = std::get_if<Numbers>(&value.content)) return csv_text(ranges_text(*numbers));
  const std::string cell = json_value(value);
  return cell == "null" ? "" : cell;
}

class CsvWriter final : public DataWriter {
 public:
  CsvWriter(Output& output, std::string wanted) : output_(output), wanted_(std::move(wanted)) {}

  void fact(std::string_view key, const Value& value) override {
    if (chosen_) row({key, value});
  }

  void group(std::string_view key) override { table(key, {"key", "value"}); }

  void table(std::string_view key, std::vector<std::string> columns) override {
    seen_.emplace_back(key);
    chosen_ = key == wanted_;
    row({columns.begin(), columns.end()});
  }

  void row(const std::vector<Value>& values) override {
    if (!chosen_) return;
    for (const Value& value : values)
      output_.write(csv_cell(value) + (&value == &values.back() ? "\n" : ","));
  }

  void finish() override {
    if (std::ranges::find(seen_, wanted_) != seen_.end()) return;
    throw Error("this view has no table '" + wanted_ + "'; it has " + joined(seen_, ", "));
  }

 private:
  Output& output_;
  std::string wanted_;
  std::vector<std::string> seen_;
  bool chosen_ = false;
};

}  // namespace

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

std::unique_ptr<DataWriter> json_writer(Output& output) { return std::make_unique<JsonWriter>(output); }

std::unique_ptr<DataWriter> csv_writer(Output& output, std::string table) {
  return std::make_unique<CsvWriter>(output, std::move(table));
}

std::string json_string(std::string_view text) {
  const auto plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(text, plain)) return "\"" + std::string(text) + "\"";
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string json_number(double number) { return std::isfinite(number) ? fmt::format("{}", number) : "null"; }

}  // namespace sonde::viewer
