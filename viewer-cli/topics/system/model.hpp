#pragma once

#include <map>
#include <vector>

#include "viewer-cli/findings/blame.hpp"

namespace sonde::viewer {

struct PageFaults {
  struct OfFunction {
    double faults = 0;
    double seconds = 0;
    double repeated = 0;  // of the seconds, for memory that had been given back
  };

  OfFunction total;
  std::map<SiteId, OfFunction> by_function;
  std::vector<NodeTime> all, repeated;
  std::vector<double> repeated_by_thread;
};

PageFaults read_page_faults(const Analysis& analysis);

// The threads that wait for locks, and the code that they wait for. It needs the parts of wall time.
struct LockWaits {
  struct Holder {
    CallSite site;
    CallSite work;       // where most of the time that it holds the lock goes
    double held = 0;     // while others waited; 0 for a lock that does not tell its owner
    double awaited = 0;  // its part of all the waiting
    std::vector<NodeTime> parts;
    Node example = root_node;  // of a wait for it
  };

  Extent calls;
  double seconds = 0;
  std::vector<bool> holds;      // by thread
  std::vector<Holder> holders;  // the most awaited first
};

LockWaits read_lock_waits(const Analysis& analysis);

}  // namespace sonde::viewer
