#pragma once

// The library functions that turn numbers into text, or back.

#include <cstdint>

#include "viewer-cli/model/call_tree.hpp"

namespace sonde::viewer {

enum class Converts : std::uint8_t {
  nothing,
  to_text,
  from_text,
  if_formatted,  // a Fortran statement, which binary files go through too
};

Converts what_converts(const Site& site);

}  // namespace sonde::viewer
