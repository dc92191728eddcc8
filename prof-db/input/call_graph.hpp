// From what is known of each pair of caller and callee to a tree of call paths.
//
// The pairs say how much of a function's own time each caller caused, but not on whose behalf that caller
// ran. So beneath a function with several callers, its callees' costs are shared out in proportion to the
// time of each path to it. Whatever the shares, each pair's own time and calls add up to what was measured.
#pragma once

#include <cstdint>
#include <vector>

namespace sonde::prof {

struct CallCosts {
  double calls = 0;
  double own_seconds = 0;
  double all_seconds = 0;  // with the callees', and recursion counted once
};

// No cost is negative.
struct CallGraph {
  struct Call {
    std::uint32_t caller;
    std::uint32_t callee;
    CallCosts costs;
  };

  std::vector<CallCosts> functions;
  std::vector<Call> calls;
};

struct CallPath {
  std::uint32_t parent = 0;
  std::uint32_t function = 0;
  double calls = 0;
  double own_seconds = 0;
  bool is_estimate = false;
};

// Path 0 is the root, and a parent precedes its children. A recursive call ends its path.
std::vector<CallPath> unfold(CallGraph graph);

}  // namespace sonde::prof
