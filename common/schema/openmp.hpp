// What is recorded of OpenMP.
#pragma once

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::openmp {

// The frames that stand for the runtime's states. hpcrun's have the same prefix: see placeholders.hpp.
inline constexpr std::string_view frame_prefix = "<omp ", overhead_frame = "<omp overhead>",
                                  idle_frame = "<omp idle>", barrier_frame = "<omp barrier>",
                                  task_wait_frame = "<omp task wait>", lock_wait_frame = "<omp lock wait>";

// In the name of a function that a compiler has outlined: "solve {OpenMP region 0}".
inline constexpr std::string_view body_mark = "{OpenMP ";

// Sampled time of the thread that came last to the next barrier, or to the end of its region.
inline constexpr Metric critical_path{"OpenMP Critical Path (sec)", Unit::seconds};

// How often a call path opened a parallel region, and the size of its largest team.
struct RegionRow {
  static constexpr std::string_view table = "openmp_regions";
  SONDE_NUMBERS(context, count, threads);
};

}  // namespace sonde::schema::openmp
