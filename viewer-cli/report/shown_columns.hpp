#pragma once

// A table's values as people read them, in text and on a page alike.

#include <vector>

#include "viewer-cli/report/table.hpp"

namespace sonde::viewer {

// A column of a layout, with the cells of its rows.
struct ShownColumn {
  const Shown* shown;
  std::size_t position;  // in the table
  Type type;
  int indent = 0, width = 0;  // if another fills the room
  Lines cells;

  Align align() const { return type == Type::text || shown->show == Show::bar ? Align::left : Align::right; }
  Line cell(const Value& value) const;
};
using ShownColumns = std::vector<ShownColumn>;

ShownColumns columns_of(const Table& table, const Layout& layout);

}  // namespace sonde::viewer
