#pragma once

// The code that a team waits for at its barriers, by its delay: its time on the thread that comes last, less
// its mean time over the threads.

#include <optional>

#include "viewer-cli/findings/evidence.hpp"
#include "viewer-cli/topics/openmp/model.hpp"

namespace sonde::viewer {

// Seconds are summed over the ranks.
struct TeamDelay {
  SiteId function = SiteId::root;  // the root for a whole region
  Extent extent;
  double on_path = 0, mean = 0;

  double seconds() const { return on_path - mean; }
};

// Nothing if the critical path was not measured, or some threads are left out.
std::optional<TeamDelay> delay_of(const Evidence& evidence, const ParallelRegion& region);

// The user's function that has most of a region's delay, if one tells more than the region does.
std::optional<TeamDelay> latest_function(const Evidence& evidence, const ParallelRegion& region,
                                         const TeamDelay& whole);

}  // namespace sonde::viewer
