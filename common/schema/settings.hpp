// What the launcher tells the runtime and its plug-ins. hpcrun-like/base/contract.hpp says how it is passed.
#pragma once

#include "common/schema/names.hpp"

namespace sonde::schema {

// clang-format off
SONDE_NAMED_ENUM(Setting, setting_names,
    // Where the measurement goes
    directory, rank_directory, run, local, note,
    // The process's place in the job
    pid, launch_pid, launcher_cpu, launcher_outside, launches, seen, job, rank, rank_count, local_rank,
    // Who is measured
    fraction, only_local_rank, left_out, no_children, automatic,
    // How
    trace, delay, keep_recursion, separate_threads, unwinder, python,
    // What is loaded
    plugin, preload, library_path, launchers_plugin,
    // Clocks and counters
    clock, spare_clock, period, full_rate_samples, task_clock, interrupting_ticks,
    perf, papi, papi_for_node, papi_multiplexed,
    // The sources' own
    any_mpi, memory_period, kokkos_tool, gpu, gpu_pc, gpu_counter, gpu_counter_period)
// clang-format on

}  // namespace sonde::schema
