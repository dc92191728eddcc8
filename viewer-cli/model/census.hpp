#pragma once

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// What the chosen part of a run consists of.
struct Census {
  std::size_t ranks = 0, threads = 0, streams = 0, nodes = 0, children = 0;
};

Census take_census(const Analysis& analysis);

}  // namespace sonde::viewer
