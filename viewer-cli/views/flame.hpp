#pragma once

// A flame graph that hangs from its root, so that it reads like the tree.

#include <vector>

#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/outline.hpp"
#include "viewer-cli/views/search.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

struct Box {
  Row* row;
  int start;
  int width;
};
using Tier = std::vector<Box>;  // from left to right

// `top` fills the first tier. Rows that would be narrower than half a cell are left out, and never worked
// out.
std::vector<Tier> lay_out_flame(Outline& outline, Row& top, int width, std::size_t most_tiers = SIZE_MAX);

struct FlameLook {
  bool has_colour = false;
  const Search* search = nullptr;  // what it does not find is grey
  const Row* selected = nullptr;
};
Line draw_tier(const Outline& outline, const Tier& tier, const FlameLook& look);

// The same for a name in every graph and every run.
std::size_t colour_index(std::string_view name);

void report_flame(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
