#pragma once

// The elapsed times of several runs, divided into the same phases. The runs' call paths are merged and then
// divided as one run's are, so that a phase which is large in any of them is a row for all.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "viewer-cli/model/matching.hpp"
#include "viewer-cli/model/phases.hpp"

namespace sonde::viewer {

// The wall time of the longest rank. Of chosen threads or functions, and of another tool's profile, it is
// what the samples tell. 0 if it is not known.
double elapsed_seconds(const Analysis& analysis);

// What one function of the user's spent on one ingredient, within a phase.
struct Cause {
  CallSite site;                 // with the line that differs most between the first run and the last
  SiteId callee = SiteId::root;  // the library's function that it calls there
  Ingredient ingredient;
  std::vector<double> seconds;  // by run
};

struct CommonPhase {
  Phase place;
  std::vector<double> seconds, variances;  // by run
  std::vector<Cause> causes;               // they add up to it

  double change() const { return without_residue(seconds.back() - seconds.front(), seconds.front()); }
  // Of the change.
  double error() const;
  void absorb(const CommonPhase& other);
};

struct Breakdown {
  std::shared_ptr<const Analysis> merged;  // has the tree and no values; the runs must outlive it
  std::vector<CommonPhase> phases;
  CommonPhase rest;             // with it, they add up to each run's elapsed time
  std::vector<double> samples;  // by run, the elapsed time that one stands for
  // The CPU time of threads that the phases do not follow, as its largest ratio to a run's elapsed time.
  double work_beside = 0;

  const CallTree& tree() const { return merged->tree(); }
};

Breakdown break_down(Runs runs);

}  // namespace sonde::viewer
