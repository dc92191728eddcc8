#pragma once

#include <cstdint>
#include <optional>
#include <string>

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
  std::optional<Pattern> search;
  std::string sort;
  std::string by;
  std::optional<double> from, to;  // seconds since the trace began

  std::size_t rows(std::size_t usual) const { return limit.value_or(all ? SIZE_MAX : usual); }
};

}  // namespace sonde::viewer
