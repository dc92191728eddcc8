#pragma once

// Views as data. A view names its facts and tables once; JSON takes them all, and CSV one table.

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "viewer-cli/text/output.hpp"

namespace sonde::viewer {

using Numbers = std::vector<std::uint32_t>;

// Nothing, a truth value, a number, text or a list of numbers.
struct Value {
  Value() = default;
  Value(bool truth) : content(truth) {}
  template <std::integral Integer>
  Value(Integer number) : content(static_cast<std::int64_t>(number)) {}
  Value(double number) : content(number) {}
  Value(const char* text) : content(std::string(text)) {}
  Value(std::string_view text) : content(std::string(text)) {}
  Value(std::string text) : content(std::move(text)) {}
  Value(Numbers numbers) : content(std::move(numbers)) {}
  // Inlined, these make GCC 12 see uninitialised strings that are not there.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Numbers> content;
};

inline Value text_or_nothing(std::string_view text) { return text.empty() ? Value() : Value(text); }
inline Value number_or_nothing(std::uint64_t number) { return number == 0 ? Value() : Value(number); }

class DataWriter {
 public:
  virtual ~DataWriter() = default;

  virtual void fact(std::string_view key, const Value& value) = 0;
  // Later facts belong to this group, until the next group or table.
  virtual void group(std::string_view key) = 0;
  virtual void table(std::string_view key, std::vector<std::string> columns) = 0;
  virtual void row(const std::vector<Value>& values) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<DataWriter> json_writer(Output& output);
// `finish` throws, naming the tables that there were, if `table` was not one of them.
std::unique_ptr<DataWriter> csv_writer(Output& output, std::string table);

// In ASCII, with bytes that are not UTF-8 replaced.
std::string json_string(std::string_view text);
// The shortest digits that read back as the same number, or null.
std::string json_number(double number);

}  // namespace sonde::viewer
