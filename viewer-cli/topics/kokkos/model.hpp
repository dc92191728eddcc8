#pragma once

// What -e KOKKOS recorded for the chosen ranks.

#include <array>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct KokkosKernel {
  std::string_view kind, label;
  SiteId site = SiteId::root;
  double launches = 0;
  double seconds = 0;
};

struct KokkosCopy {
  std::array<std::string_view, 4> ends;  // from a space and a label, to a space and a label
  CallSite site;
  double copies = 0;
  double seconds = 0;
  double bytes = 0;
};

struct KokkosLabel {
  std::string_view space, label;
  CallSite site;  // of its first allocation
  double allocations = 0;
  double bytes = 0;
  double live = 0;        // at the end
  double high_water = 0;  // in any one process
  double at_peak = 0;     // in the process whose space had the highest
};

// Within a period that starts at `seconds`, the most that was live, and what was live at its end.
struct UsagePoint {
  double seconds = 0;
  double highest = 0;
  double last = 0;
};

// As the process with the highest high-water mark used it.
struct KokkosSpace {
  std::string_view name;
  std::uint32_t rank = 0;
  double high_water = 0;
  std::vector<UsagePoint> usage;
};

// Each list has the largest first.
struct KokkosProfile {
  std::vector<KokkosKernel> kernels;
  std::vector<KokkosCopy> copies;
  std::vector<KokkosLabel> labels;
  std::vector<KokkosSpace> spaces;
};

bool has_kokkos(const Experiment& experiment);
// Throws Error if nothing of Kokkos was recorded.
void require_kokkos(const Experiment& experiment);
KokkosProfile read_kokkos(const Analysis& analysis);

}  // namespace sonde::viewer
