// Writing and reading the tables that are declared as common/schema/rows.hpp describes.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "common/schema/rows.hpp"
#include "prof-db/format/tables.hpp"

namespace sonde::database {

template <class Row>
void append_row(TableBuilder& table, const Row& row, std::initializer_list<std::string_view> texts = {}) {
  std::vector<NamedCell> cells;
  if constexpr (requires { Row::number_names; }) {
    const auto numbers = std::bit_cast<std::array<std::uint64_t, Row::number_names.size()>>(row);
    for (std::size_t column = 0; column < numbers.size(); ++column)
      cells.push_back({Row::number_names[column], numbers[column]});
  }
  if constexpr (schema::HasTexts<Row>) {
    for (std::size_t column = 0; const std::string_view text : texts)
      cells.push_back({Row::text_names.at(column++), text});
  }
  table.add_row(cells);
}

template <class Row>
class RowReader {
 public:
  using Numbers = std::array<std::uint64_t, Row::number_names.size()>;

  explicit RowReader(const Table& table) {
    for (const std::string_view name : Row::number_names) numbers_.push_back(table.column(name));
    if constexpr (schema::HasTexts<Row>) {
      for (const std::string_view name : Row::text_names) texts_.push_back(table.column(name));
    }
  }

  Numbers numbers(std::size_t row) const {
    Numbers cells{};
    for (std::size_t column = 0; column < cells.size(); ++column)
      cells[column] = numbers_[column].integer(row);
    return cells;
  }

  auto texts(std::size_t row) const {
    std::array<std::string_view, Row::text_names.size()> cells;
    for (std::size_t column = 0; column < cells.size(); ++column) cells[column] = texts_[column].text(row);
    return std::bit_cast<typename Row::Texts>(cells);
  }

 private:
  std::vector<Column> numbers_, texts_;
};

// Calls `visit` with the numbers and any texts of each row, whichever profile it belongs to.
template <class Row, class Visit>
void read_rows(const Tables& tables, Visit visit) {
  const Table& table = tables.table(Row::table);
  const RowReader<Row> reader(table);
  for (std::size_t row = 0; row < table.rows; ++row) {
    if constexpr (schema::HasTexts<Row>) {
      visit(std::bit_cast<Row>(reader.numbers(row)), reader.texts(row));
    } else {
      visit(std::bit_cast<Row>(reader.numbers(row)));
    }
  }
}

}  // namespace sonde::database
