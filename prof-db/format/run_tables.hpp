// Writing and reading the tables of common/schema/run.hpp.
#pragma once

#include <type_traits>
#include <vector>

#include "common/schema/run.hpp"
#include "prof-db/format/tables.hpp"

namespace sonde::database {

template <class Row>
class TableOf : public TableBuilder {
 public:
  TableOf() : TableBuilder(std::string(Row::table)) {}

  void add(Row row) {
    auto name = Row::column_names.begin();
    std::apply([&](const auto&... cell) { add_row({NamedCell{*name++, cell}...}); }, row.cells());
  }
};

template <class Member>
void read_cell(const Column& column, std::size_t row, Member& member) {
  if constexpr (std::is_same_v<Member, std::string_view>) {
    member = column.text(row);
  } else if constexpr (std::is_same_v<Member, double>) {
    member = column.real(row);
  } else {
    member = static_cast<Member>(column.integer(row));
  }
}

template <class Row>
std::vector<Row> rows_in(const Tables& tables) {
  const Table& table = tables.table(Row::table);
  std::vector<Column> columns;
  columns.reserve(Row::column_names.size());
  for (const std::string_view name : Row::column_names) columns.push_back(table.column(name));
  std::vector<Row> rows(table.rows);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    auto column = columns.begin();
    std::apply([&](auto&... cell) { (read_cell(*column++, row, cell), ...); }, rows[row].cells());
  }
  return rows;
}

}  // namespace sonde::database
