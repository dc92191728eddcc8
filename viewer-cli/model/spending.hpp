#pragma once

// A cost by activity. Frames tell what is MPI's and OpenMP's. In the program's own code, the parts of wall
// time tell whether a thread computed, was blocked or had no core.

#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// Those that the experiment can tell apart.
std::vector<Activity> activities_of(const Experiment& experiment);

// Of the first metric, within an extent. The activities add up to the extent's cost.
double spent(const Analysis& analysis, const Extent& extent, Activity activity);
// One value for each of the analysis's threads.
std::vector<double> spent_by_thread(const Analysis& analysis, const Extent& extent, Activity activity);

}  // namespace sonde::viewer
