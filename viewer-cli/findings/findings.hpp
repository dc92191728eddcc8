#pragma once

// What to fix, ranked by the seconds that fixing it could take off the run. Findings about memory come last.

#include <optional>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/text/data.hpp"

namespace sonde::viewer {

struct Finding {
  std::string_view kind;
  double seconds = 0;
  std::string headline;
  std::string detail;
  SiteId site = SiteId::root;  // the function or the loop to look at
  SiteId function = SiteId::root;
  Numbers ranks;     // that cause it
  double bytes = 0;  // in place of seconds, if it is about memory
};

// The main metric if it is a clock that can be turned into seconds, or else the experiment's clock if that
// can.
std::optional<std::size_t> clock_for_findings(const Analysis& analysis);

// They follow the choice of ranks and threads, but always use the clock and the whole tree.
std::vector<Finding> find_problems(const Analysis& analysis);

}  // namespace sonde::viewer
