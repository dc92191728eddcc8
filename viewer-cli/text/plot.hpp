#pragma once

#include <span>
#include <string>

#include "viewer-cli/text/line.hpp"
#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {

// A chart of columns that stand on zero.
struct Plot {
  std::string title;
  std::span<const double> values;
  Unit unit = Unit::count;
  std::string first_label;  // below the two ends
  std::string last_label;
};

// Exactly `height` lines, title and labels included. Where values have to share a cell, it shows the largest.
Lines draw_plot(const Plot& plot, int width, int height);

// How many values fit side by side in a plot of that width.
int plot_columns(int width);

}  // namespace sonde::viewer
