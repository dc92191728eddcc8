#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {

template <class Value>
struct Named {
  std::string_view name;
  Value value;
};

// The row of a table that has this name. Throws Error, listing the names, if none has.
template <class Table>
const auto& choose(const Table& table, std::string_view name, std::string_view what) {
  std::vector<std::string> names;
  for (const auto& row : table) {
    if (row.name == name) return row;
    names.emplace_back(row.name);
  }
  throw Error("unknown " + std::string(what) + " '" + std::string(name) + "'; the choices are " +
              joined(names, ", "));
}

}  // namespace sonde::viewer
