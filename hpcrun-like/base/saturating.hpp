#pragma once

#include <cstdint>

namespace sonde::runtime {

// For two readings that were not taken at the same instant, of which the part can seem the larger.
constexpr std::uint64_t saturating_sub(std::uint64_t all, std::uint64_t part) {
  return all > part ? all - part : 0;
}

}  // namespace sonde::runtime
