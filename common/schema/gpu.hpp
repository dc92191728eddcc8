// What -e gpu=... records. The metrics' names are HPCToolkit's where it has one.
#pragma once

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::gpu {

inline constexpr Metric operation_time{"GPUOP (sec)", Unit::seconds};
inline constexpr Metric idle_time{"GIDLE (sec)", Unit::seconds};
// The short gaps in which a wait of the host's ended, on that wait. They are in the idle time too.
inline constexpr Metric idle_after_wait{"GIDLE_AFTER_WAIT (sec)", Unit::seconds};
inline constexpr Metric call_time{"GAPI (sec)", Unit::seconds};

// A kind of operation has a time, a count, and a metric for each of its sorts: "GXCOPY (sec)", "GXCOPY:COUNT"
// and "GXCOPY:H2D (B)". The names of its other metrics begin with its prefix too.
struct Family {
  std::string_view prefix;
  Unit sort_unit = Unit::bytes;
};
inline constexpr Family kernels{"GKER"}, copies{"GXCOPY"}, migrations{"GICOPY"}, fills{"GMSET"},
    allocations{"GMEM"}, waits{"GSYNC", Unit::seconds};
inline constexpr std::string_view count_suffix = ":COUNT", sort_separator = ":";

constexpr std::string_view suffix_of(Unit unit) {
  return unit == Unit::seconds ? " (sec)" : unit == Unit::bytes ? " (B)" : "";
}

// Sums over a kernel's launches.
inline constexpr Metric blocks{"GKER:BLKS_ACUMU"};
inline constexpr Metric block_threads{"GKER:BLK_THR_ACUMU"};
inline constexpr Metric registers{"GKER:THR_REG_ACUMU"};
inline constexpr Metric static_shared{"GKER:STMEM_ACUMU (B)", Unit::bytes};
inline constexpr Metric dynamic_shared{"GKER:DYMEM_ACUMU (B)", Unit::bytes};
inline constexpr Metric block_shared{"GKER:BLK_SM_ACUMU"};
inline constexpr Metric local_memory{"GKER:LMEM_ACUMU (B)", Unit::bytes};
inline constexpr Metric active_warps{"GKER:FGP_ACT_ACUMU"};
inline constexpr Metric most_warps{"GKER:FGP_MAX_ACUMU"};

inline constexpr Metric blocking_copy_time{"GXCOPY_BLOCKING (sec)", Unit::seconds};
inline constexpr Metric hidden_copy_time{"GXCOPY_BLOCKING_HIDDEN (sec)", Unit::seconds};
inline constexpr Metric pageable_copy_time{"GXCOPY_PAGEABLE (sec)", Unit::seconds};
inline constexpr Metric requested_migration_time{"GICOPY_REQUESTED (sec)", Unit::seconds};

// Samples of instructions. A reason for stalling follows the prefix.
inline constexpr Metric instructions{"GINS"};
inline constexpr Metric stalled{"GINS:STL_ANY"};
inline constexpr Metric total_samples{"GSAMP:TOT"};
inline constexpr Metric dropped_samples{"GSAMP:DRP"};
inline constexpr std::string_view stall_prefix = "GINS:STL_";

// Hardware counters: the prefix, the counter's name, and a suffix. A ratio is summed times its seconds.
inline constexpr Metric counted_time{"GCTR (sec)", Unit::seconds};  // the operations' time that they cover
inline constexpr std::string_view counter_prefix = "GCTR:", ratio_suffix = "_ACUMU";

// The grid and the block are those of the first launch.
struct KernelRow {
  static constexpr std::string_view table = "gpu_kernels";
  SONDE_NUMBERS(context, shortest_ns, longest_ns, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                grid_varies, block_varies);
};

// `identity` is the same in all processes that use one device, and 0 if it is not known.
struct DeviceRow {
  static constexpr std::string_view table = "gpu_devices";
  SONDE_NUMBERS(device, busy_ns, idle_ns, identity);
  SONDE_TEXTS(name);
};

// Of processes whose GPU was to be measured, and that ended without having used one.
struct UnusedRow {
  static constexpr std::string_view table = "gpu_unused";
  SONDE_NUMBERS(processes);
};

struct LossRow {
  static constexpr std::string_view table = "gpu_losses";
  SONDE_NUMBERS(dropped,  // records that the vendor's library had no room for
                untimed,  // operations without times, mostly those that had not ended when the process did
                unattributed,  // operations whose call is not known
                late,          // operations that were reported after their time had been counted as idle
                unreported);   // launches whose records another tool has taken

  bool operator==(const LossRow&) const = default;
};

}  // namespace sonde::schema::gpu
