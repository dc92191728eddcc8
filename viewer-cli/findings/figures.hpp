#pragma once

// Figures that findings rest on and that the tree does not hold. Views show them too, so that a reader can
// check a finding, and see the code that fell short of one.

#include <map>
#include <optional>
#include <vector>

#include "viewer-cli/findings/blame.hpp"

namespace sonde::viewer {

// The evidence that findings have, whichever metric is on show.
class ClockedEvidence {
 public:
  explicit ClockedEvidence(const Analysis& chosen);

  const Evidence& operator*() const { return evidence_; }
  const CallTree& tree() const { return analysis_.tree(); }
  double total_seconds() const { return analysis_.total() * evidence_.seconds_per_unit; }

 private:
  Analysis analysis_;
  Evidence evidence_;
};

// What Python itself takes for a function of the user's, and for the packages that it calls.
struct PythonOverhead {
  CallSite site;  // the line that has most
  double seconds = 0;
  double in_loops = 0;   // with the functions that they call
  bool is_dask = false;  // its scheduler, on any thread, which no other row holds
};
// The largest first. Imports are left out.
std::vector<PythonOverhead> python_overheads(const Evidence& evidence);

// The calls of the allocator, by the user's function.
std::vector<Blame> blame_allocation(const Evidence& evidence);

// Compiling, importing or loading, in CPU time.
struct StartUpCost {
  std::string_view what;
  double seconds = 0;
};
std::vector<StartUpCost> start_up_costs(const Evidence& evidence);

// How long a rank's other threads are idle on average, while its main thread runs code that they never do.
double idle_beside_serial_code(const Evidence& evidence);

// Of an OpenMP region, for a mean rank.
struct BarrierLoss {
  CallSite region;
  double seconds = 0;               // that a thread waits for the last one
  SiteId latest = SiteId::root;     // the function that most of it is owed to, if one is
  double on_last = 0, on_mean = 0;  // the time of those threads in that function
};
std::vector<BarrierLoss> barrier_losses(const Evidence& evidence);

// By rank, what a fixed piece of work took, in nanoseconds. Ranks that timed it too seldom are left out.
std::map<std::uint32_t, double> probe_times(const Analysis& analysis);

struct CodeEvidence;
struct LoopCosts;

// Of the access that holds a loop up most, in bytes.
struct MemoryRange {
  double in_all = 0;
  double step = 0;  // 0 unless it has a stride
};
std::optional<MemoryRange> memory_range_of(const CodeEvidence& code, const LoopCosts& costs);

}  // namespace sonde::viewer
