#pragma once

#include <cstddef>
#include <vector>

#include "viewer-cli/text/line.hpp"

namespace sonde::viewer {

// Lines that a short screen can do without.
struct Extra {
  std::size_t begin, end;
  int priority;  // the lowest is the last to go; those that share one go together
};

// Keeps what is no extra, and then as many extras as fit in `height` lines.
Lines fit(Lines lines, const std::vector<Extra>& extras, std::size_t height);

}  // namespace sonde::viewer
