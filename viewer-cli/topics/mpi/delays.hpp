#pragma once

// The user's code, in the parts that ranks can be late in.
//
// A function that calls no MPI, called from one that does, is a phase, with all that it calls. It is the
// natural part to even out, and what its callees gain and lose on a rank cancels. A function that does call
// MPI is a part only with its own code.

#include <span>
#include <vector>

#include "viewer-cli/topics/mpi/replayed.hpp"

namespace sonde::viewer {

struct Delay {
  SiteId function = SiteId::root;  // to name: the phase, or the callee that has nearly all of its delay
  SiteId site = SiteId::root;      // to look at
  Extent extent;                   // of that function
  double on_path = 0;
  double seconds = 0;  // of that, beyond the mean of the ranks

  double mean() const { return on_path - seconds; }
};

struct Delays {
  std::vector<Delay> parts;  // the longest first
  double total = 0;          // the most that evening out can save; other parts' delays are negative
};

// The mean is over the ranks `among`, which are in order, or over all if there are none.
Delays find_delays(const Analysis& analysis, const Replayed& replayed, std::size_t most,
                   std::span<const std::uint32_t> among = {});

}  // namespace sonde::viewer
