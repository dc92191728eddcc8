#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "viewer-cli/model/formula.hpp"
#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {

// A metric on show: measured, or derived from measured ones row by row.
struct Column {
  enum class Role : std::uint8_t {
    cost,   // has shares of a total
    ratio,  // does not add up
    before,
    after,
    change,    // weighs the same in either direction
    of_change  // its error, or its part in a scaling loss
  };

  std::string name;
  Unit unit = Unit::count;
  std::size_t metric = 0;
  std::optional<Formula> formula;
  std::string definition;
  Role role = Role::cost;
};

}  // namespace sonde::viewer
