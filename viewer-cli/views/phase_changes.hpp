#pragma once

// The change in elapsed time between two runs, phase by phase.

#include <deque>
#include <string>

#include "viewer-cli/model/breakdown.hpp"
#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

class PhaseChanges {
 public:
  explicit PhaseChanges(const Analysis& comparison);

  double whole_change() const {
    return comparison_.runs[after_metric].elapsed - comparison_.runs[before_metric].elapsed;
  }
  bool total_counts() const;
  bool any_counts() const;
  // The part of the change that was spent on one thing.
  double change_in(Use use) const;
  // Whether the samples account for the elapsed time, which a count of page faults does not.
  bool has_phases() const { return !breakdown_.phases.empty(); }
  // Whether threads that the phases do not follow do much of the work.
  bool has_work_beside() const;
  const Breakdown& breakdown() const { return breakdown_; }

  // The tables `phases` and `causes`. The rows of each add up to the change.
  void report(const ViewOptions& options, Report& report) const;

 private:
  bool counts(const CommonPhase& phase) const;
  std::vector<bool> phases_worth_reading() const;
  std::vector<const Cause*> causes_worth_reading(const CommonPhase& phase) const;
  SiteId link_to(SiteId function) const;
  void publish(const std::vector<CommonPhase>& rows, const ViewOptions& options, Report& report) const;
  void show(const std::vector<CommonPhase>& rows, const ViewOptions& options, Report& report) const;

  const Analysis& analysis_;
  const Comparison& comparison_;
  std::deque<Analysis> runs_;
  Breakdown breakdown_;  // the largest change first
};

}  // namespace sonde::viewer
