#include "viewer-cli/topics/topics.hpp"

#include "viewer-cli/topics/gpu/topic.hpp"
#include "viewer-cli/topics/hangs/topic.hpp"
#include "viewer-cli/topics/io/topic.hpp"
#include "viewer-cli/topics/kokkos/topic.hpp"
#include "viewer-cli/topics/memory/topic.hpp"
#include "viewer-cli/topics/mpi/efficiency.hpp"
#include "viewer-cli/topics/mpi/topic.hpp"
#include "viewer-cli/topics/openmp/topic.hpp"
#include "viewer-cli/topics/python/topic.hpp"
#include "viewer-cli/topics/system/topic.hpp"

namespace sonde::viewer {

std::span<const Topic> all_topics() {
  static const Topic topics[] = {
      {.view = {"now", "where each thread of a running or killed job is, and what it waits for", "places",
                report_now, is_cut_short},
       .warnings = hang_warnings},
      {.view = {"mpi", "time in MPI by rank and call site, message sizes, and traffic", "sites", report_mpi,
                has_mpi},
       .finders = {{find_communication}, {find_mpi_problems}},
       .exporters = {{"mpip", "mpiP's report", ".mpiP", write_mpip}}},
      {.view = {"waits", "who waits for whom in MPI or NCCL, where, and because of what", "sites",
                report_rank_waits, has_replay},
       .finders = {{find_late_ranks}},
       .summarise = report_efficiency,
       .warnings = replay_warnings,
       .revise = credit_critical_path},
      {.view = {"openmp", "parallel regions, and how their threads share the work", "regions", report_openmp,
                has_openmp},
       .finders = {{find_openmp_imbalance}},
       .summarise = report_openmp_efficiency},
      {.view = {"kokkos", "Kokkos's kernels, memory over time, and deep copies", "kernels", report_kokkos,
                has_kokkos},
       .exporters = {{"kokkos-memory", "a directory of MemoryEvents' files; needs -e KOKKOS",
                      ".kokkos-memory", nullptr, false, write_kokkos_memory}}},
      {.view = {"memory", "the allocations behind the peak, the volume and the leaks", "sites", report_memory,
                has_memory},
       .finders = {{.find = find_heap_peak, .needs_clock = false},
                   {.find = find_kokkos_peaks, .needs_clock = false}}},
      {.view = {"io", "reads, writes and opens by file and by line", "sites", report_io, has_io},
       .finders = {{find_io_problems}}},
      {.view = {"python", "time by package, with imports, garbage collection and the GIL", "packages",
                report_python, has_python},
       .summarise = summarise_python},
      {.view = {"gpu", "kernels and copies by the line that launched them, and why the GPUs idled", "kernels",
                report_gpu, has_gpu_data},
       .finders = {{.find = find_gpu_problems, .needs_clock = false}},
       .summarise = summarise_gpu,
       .warnings = gpu_warnings,
       .revise = credit_gpu_work},
      {.view = {"system", "the cores that threads have, page faults, and who holds the locks", "cores",
                report_system, has_system_data},
       .finders = {{find_shared_cores}, {find_page_faults}, {find_allocation}, {find_lock_contention}}},
  };
  return topics;
}

}  // namespace sonde::viewer
