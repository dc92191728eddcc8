#pragma once

// What the finders share. A finder is a function of this, and a row of the table in findings.cpp.

#include <span>
#include <vector>

#include "viewer-cli/findings/findings.hpp"

namespace sonde::viewer {

// Times are in seconds.
struct ThreadTimes {
  const Thread* thread = nullptr;
  std::size_t index = 0;  // in the analysis's threads
  double total = 0;
  double computing = 0;
  double in_mpi = 0;
  double in_openmp = 0;
};

struct RankTimes {
  std::uint32_t rank = 0;
  std::vector<ThreadTimes> threads;
  double elapsed = 0;  // the longest thread's total
  double busiest = 0;  // the most that one thread computed
  double sample = 0;   // what a sample stands for

  // Of times that are given for each of the analysis's threads, the longest on this rank.
  double longest_of(std::span<const double> times) const;
};

struct Evidence {
  const Analysis& analysis;  // of the whole tree, with the clock as its metric
  double seconds_per_unit = 1;
  std::vector<RankTimes> ranks;  // without those that ended before the others
  double elapsed = 0;            // the longest rank's

  // A saving below this is not worth the reader's time.
  double least_saving() const { return 0.02 * elapsed; }
  // Seconds for each of the analysis's threads.
  std::vector<double> seconds_by_thread(const Extent& extent) const;
};

void find_hot_code(const Evidence& evidence, std::vector<Finding>& findings);
void find_imbalance(const Evidence& evidence, std::vector<Finding>& findings);
// It leaves out what the findings so far explain.
void find_communication(const Evidence& evidence, std::vector<Finding>& findings);
void find_idle_threads(const Evidence& evidence, std::vector<Finding>& findings);
// These two take the findings of the others into account.
void find_mpi_problems(const Evidence& evidence, std::vector<Finding>& findings);
void find_openmp_imbalance(const Evidence& evidence, std::vector<Finding>& findings);

// These need no clock. A host that sleeps while its GPU works may have no sample at all.
void find_memory_peaks(const Analysis& analysis, std::vector<Finding>& findings);
void find_gpu_problems(const Analysis& analysis, std::vector<Finding>& findings);

// "solve (solver.c:12)".
std::string named_with_place(const Site& site);

// How far the largest of some sampled times lies above their mean, beyond what chance explains.
struct Excess {
  double seconds = 0;  // 0 if chance explains it all
  double mean = 0;
  std::vector<std::size_t> slow;  // positions, the slowest first
};
// `sample` is the time that one sample stands for, and `tests` how many such lists are looked at.
Excess excess_beyond_chance(std::span<const double> times, double sample, std::size_t tests);

}  // namespace sonde::viewer
