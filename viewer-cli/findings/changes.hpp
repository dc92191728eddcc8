#pragma once

// The functions that explain the difference between two runs.

#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Change {
  SiteId site = SiteId::root;
  bool with_callees = false;
  double before = 0;
  double after = 0;
  double error = 0;
  SiteId callee = SiteId::root;  // the library's function that has most of it

  double amount() const { return after - before; }
};

// The largest first, with no overlap. A library's cost counts for the user's function that called it.
// Waiting, as in MPI, only follows from such changes, so it is left out. MPI-IO is no wait.
std::vector<Change> find_changes(const Analysis& comparison);

// The change in a part of the tree.
Change change_in(const Analysis& comparison, const Extent& extent);
Change change_in(const Analysis& comparison, Activity activity);
Change total_change(const Analysis& comparison);

}  // namespace sonde::viewer
