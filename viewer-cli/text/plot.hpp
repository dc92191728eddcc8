#pragma once

#include <span>
#include <string>
#include <vector>

#include "viewer-cli/text/line.hpp"
#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {

// A chart of columns that stand on zero.
struct Plot {
  std::string title;
  std::vector<double> values;
  Unit unit = Unit::count;
  std::string first_label;  // below the two ends
  std::string last_label;
};

// One plot, or two side by side, in exactly `height` lines, title and labels included. Where values have to
// share a cell, it shows the largest.
Lines draw_plots(std::span<const Plot> plots, int width, int height);

// How many values fit side by side in the last of `count` plots.
int plot_columns(int width, std::size_t count = 1);

}  // namespace sonde::viewer
