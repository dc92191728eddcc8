#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "viewer-cli/model/pattern.hpp"

namespace sonde::viewer {

// How a report shows a view. What is not set has a default that suits the view and the format.
struct ViewOptions {
  std::optional<int> depth;
  std::optional<std::size_t> limit;
  std::optional<double> min_share;
  bool all = false;
  bool hot_path = false;
  bool frames_only = false;
  bool full_names = false;
  bool libraries = false;
  std::optional<Pattern> search;
  std::string sort;
  std::string by;
  // The words that report on the same input with the same choices, before --view. None on the screen.
  std::vector<std::string> command;

  // Whether to show what goes on inside code that is not the user's.
  bool opens_libraries() const { return libraries || all || search; }
  // The most rows that a list may have, if it has `usual` by default.
  std::size_t most_rows(std::size_t usual = SIZE_MAX) const { return limit.value_or(all ? SIZE_MAX : usual); }
  std::size_t rows_to_show(std::size_t count, std::size_t usual = SIZE_MAX) const {
    return std::min(count, most_rows(usual));
  }
};

}  // namespace sonde::viewer
