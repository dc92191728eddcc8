#pragma once

#include <algorithm>
#include <cstdint>

#include "common/schema/mpi_speed.hpp"
#include "hpcrun-like/plugins/support/recording.hpp"

namespace sonde::runtime::mpi {

// Each step needs the last and touches no memory, so the time follows the core's clock and little else. The
// best of a few rounds is free of interrupts. It takes about 3 µs.
inline void probe_speed(const Recording& recording) {
  constexpr int rounds = 3, steps = 800;
  std::uint64_t best_ns = ~std::uint64_t{0};
  for (int round = 0; round < rounds; ++round) {
    const std::uint64_t start_ns = sonde_runtime_active_ns();
    std::uint64_t value = start_ns | 1;
    for (int step = 0; step < steps; ++step) {
      value *= value;
      asm volatile("" : "+r"(value));
    }
    best_ns = std::min(best_ns, sonde_runtime_active_ns() - start_ns);
  }
  if (auto* row = recording.find_row<schema::mpi::SpeedRow>({})) {
    ++row->probes;
    row->ns += best_ns;
  }
}

}  // namespace sonde::runtime::mpi
