#include "viewer-cli/report/table.hpp"

namespace sonde::viewer {

Value::Value(std::optional<double> number) {
  if (number) content = *number;
}
Value::Value(Line line) : content(std::move(line)) {}
Value::Value(Fitted line) : content(std::move(line)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

TableColumn::TableColumn(std::string key, Unit unit)
    : key(std::move(key)),
      type(unit == Unit::seconds ? Type::seconds
           : unit == Unit::bytes ? Type::bytes
                                 : Type::count) {}

TableColumn derived(std::string key, Type type) {
  TableColumn column(std::move(key), type);
  column.is_derived = true;
  return column;
}

}  // namespace sonde::viewer
