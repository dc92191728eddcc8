// What -e MEMORY records. The names are hpcrun's where it has one.
#pragma once

#include "common/schema/metrics.hpp"

namespace sonde::schema::memory {

inline constexpr Metric bytes_allocated{"Bytes Allocated", Unit::bytes};
inline constexpr Metric bytes_freed{"Bytes Freed", Unit::bytes};
inline constexpr Metric bytes_leaked{"Bytes Leaked", Unit::bytes};
inline constexpr Metric bytes_at_peak{"Bytes Live at Peak", Unit::bytes};
inline constexpr Metric allocations{"Allocations"};

}  // namespace sonde::schema::memory
