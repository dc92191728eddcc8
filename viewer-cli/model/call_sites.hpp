#pragma once

// Metrics by the line of the user's code that they come from.

#include <functional>
#include <span>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// Several metrics by call site. Programs allocate and write through helpers of their own, so a site is told
// apart by its function's caller too.
struct SiteCosts {
  CallSite site;
  CallSite caller;
  SiteId callee = SiteId::root;  // the library's function that it called
  std::vector<double> values;    // 0 for a metric that was not measured
};
std::vector<SiteCosts> costs_by_call_site(const Analysis& analysis,
                                          std::span<const std::string_view> metrics);
// The same for values that are no metric. `own_values` gives a column's by node, or none.
std::vector<SiteCosts> costs_by_call_site(const Analysis& analysis, std::size_t column_count,
                                          const std::function<std::vector<double>(std::size_t)>& own_values);

}  // namespace sonde::viewer
