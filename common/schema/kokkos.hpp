// What -e KOKKOS records.
#pragma once

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::kokkos {

inline constexpr Metric launches{"Kokkos Launches"};
inline constexpr Metric bytes_allocated{"Kokkos Bytes Allocated", Unit::bytes};
inline constexpr Metric bytes_copied{"Kokkos Bytes Copied", Unit::bytes};

struct KernelRow {
  static constexpr std::string_view table = "kokkos_kernels";
  SONDE_NUMBERS(context, launches, ns);
  SONDE_TEXTS(kind, label);
};

struct CopyRow {
  static constexpr std::string_view table = "kokkos_copies";
  SONDE_NUMBERS(context, copies, ns, bytes);
  SONDE_TEXTS(from_space, from_label, to_space, to_label);
};

struct LabelRow {
  static constexpr std::string_view table = "kokkos_labels";
  SONDE_NUMBERS(context, allocations, bytes, live, high_water, at_peak);
  SONDE_TEXTS(space, label);
};

// Within a period that starts at `ns`, the most bytes that were live, and those at its end.
struct UsageRow {
  static constexpr std::string_view table = "kokkos_usage";
  SONDE_NUMBERS(ns, highest, last);
  SONDE_TEXTS(space);
};

// What an EventRow's `operation` holds. After `limit`, no more are listed.
namespace operations {
inline constexpr std::string_view allocate = "allocate", deallocate = "deallocate", push = "push",
                                  pop = "pop", limit = "limit";
}

struct EventRow {
  static constexpr std::string_view table = "kokkos_events";
  SONDE_NUMBERS(ns, address, bytes, process_kib);
  SONDE_TEXTS(operation, space, label);
};

}  // namespace sonde::schema::kokkos
