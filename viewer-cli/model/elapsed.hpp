#pragma once

// The elapsed time of a run, by call path. A metric adds up over all threads, but the run lasts as long as
// one line of control does: on each rank that of the main thread, and of the job their mean. Where a main
// thread only waits for its own threads or children, as a shell script does, they lead in its place.

#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

class Elapsed {
 public:
  explicit Elapsed(const Analysis& analysis);

  // 0 if the run has no clock in seconds.
  double seconds() const { return inclusive_[root_node]; }
  // By node. Of a run without the parts of wall time, it is what its clock saw.
  const std::vector<double>& inclusive() const { return inclusive_; }
  // The part of that which a metric measures, such as the time on a CPU.
  std::vector<double> inclusive(std::size_t metric) const;
  // The same for the threads that run beside the leading ones: their sum, for a mean rank.
  std::vector<double> beside(std::size_t metric) const;

 private:
  enum class Helpers : bool { children, children_and_threads };

  void choose_leaders(Helpers helpers);
  bool runs_own_code() const;
  std::vector<double> sum(std::size_t metric, const std::vector<const Thread*>& threads, double scale) const;

  const Analysis& analysis_;
  std::vector<const Thread*> leaders_, others_;
  bool has_stand_ins_ = false;  // threads that lead for their process's main thread
  double ranks_ = 1;
  double scale_ = 1;  // from the sum of the leaders to elapsed time
  std::vector<double> inclusive_;
};

}  // namespace sonde::viewer
