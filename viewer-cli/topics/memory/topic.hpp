#pragma once

#include "common/schema/memory.hpp"
#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

bool has_memory(const Experiment& experiment);
WriteView report_memory;
Find find_heap_peak, find_kokkos_peaks;

}  // namespace sonde::viewer
