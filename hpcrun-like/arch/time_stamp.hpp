#pragma once

#include <cstdint>

namespace sonde::arch {

// The processor's counter of time, at a rate that is not known. It does not wait for earlier instructions.
inline std::uint64_t time_stamp() { return __builtin_ia32_rdtsc(); }

}  // namespace sonde::arch
