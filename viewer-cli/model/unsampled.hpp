#pragma once

// Time that is counted in the tree, but under a placeholder and not at the code that took it.

#include <string>
#include <string_view>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Unsampled {
  struct Cause {
    schema::Placeholder placeholder;
    std::string_view text;  // "in the loader and constructors"
    double seconds = 0;
  };
  std::vector<Cause> causes;  // the largest first
  double seconds = 0;

  // The causes that have `least` seconds, as in "2.00 s in the kernel, 5.00 ms in the loader and
  // constructors".
  std::string text(double least) const;
};

// Of the chosen threads, whatever is zoomed on or hidden.
Unsampled find_unsampled(const Analysis& analysis, std::size_t metric);

}  // namespace sonde::viewer
