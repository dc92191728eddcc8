#pragma once

// A run against time: what its threads were doing, what its processes used, and the costs of any stretch.
//
// Times are seconds since the run began. A history follows the analysis's choice of ranks, threads and
// frames, but always covers the whole run. For every view and finding of one stretch, make an Analysis with
// Settings::stretch.

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/model/spans.hpp"
#include "viewer-cli/model/usage.hpp"

namespace sonde::viewer {

// One of the equal parts into which a stretch is cut.
struct Moment {
  // Shares of the CPU threads' time, by Activity. They add up to less than 1 where threads did not exist.
  std::array<double, all_activities.size()> activities{};
  double gpu = 0;  // the share of the time for which a rank's GPU worked, averaged over the ranks with one

  double operator[](Activity activity) const { return activities.at(index_of(activity)); }
};

// What a process used in one such part. All is 0 before its start and after its end.
struct ResourceUse {
  double resident_bytes = 0;  // at the end of the part
  double cores = 0;           // CPU seconds per second
  double read_rate = 0;       // bytes per second, through any descriptor
  double write_rate = 0;
};

class History {
 public:
  // Throws Error unless has_history(analysis.experiment()).
  explicit History(const Analysis& analysis);

  const Analysis& analysis() const { return analysis_; }
  Stretch whole() const { return {0, spans_.duration()}; }
  // The part of that which the analysis is limited to.
  Stretch chosen() const { return whole().within(analysis_.experiment().stretch); }

  // The CPU threads that are read: of a large job, those of an even sample of the ranks. Threads that are set
  // aside are left out.
  std::span<const Thread* const> threads() const { return threads_; }
  // The time between two sightings of one of them, on average; 0 if there is none.
  double resolution() const { return resolution_; }

  // A thread's time at one node, within one of the equal parts of a stretch.
  struct Piece {
    const Thread* thread;
    std::size_t column;
    Node node;
    Activity activity;
    double seconds;
  };
  void for_each_piece(Stretch stretch, std::size_t columns,
                      const std::function<void(const Piece&)>& visit) const;

  std::vector<Moment> activity(Stretch stretch, std::size_t columns) const;
  // For each part, the threads' summed seconds that were charged to each node itself, in the order of the
  // nodes. The nodes that have none are left out.
  struct NodeSeconds {
    Node node = root_node;
    double seconds = 0;
  };
  std::vector<std::vector<NodeSeconds>> costs_by_column(Stretch stretch, std::size_t columns) const;
  // The same for one stretch, by node of the analysis's tree.
  Costs costs(Stretch stretch) const;

  // The chosen processes that have readings, as positions in RunFacts::processes. Other tools record none.
  std::vector<std::uint32_t> processes() const { return usages_.chosen(analysis_); }
  const Usages& usages() const { return usages_; }
  std::vector<ResourceUse> usage(std::uint32_t process, Stretch stretch, std::size_t columns) const;

 private:
  const Analysis& analysis_;
  TimeSpans spans_;
  Usages usages_;
  double resolution_ = 0;
  std::vector<const Thread*> threads_, streams_;  // those that are read
  double scale_ = 1;                              // from their sum to that of all
};

}  // namespace sonde::viewer
