// The files of Python's profilers. Both readers throw an Error that says what is wrong.
#pragma once

#include "common/mapped_file.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::prof {

// Both tools measure the wall time of one thread.
inline constexpr char python_clock[] = "REALTIME (sec)";
inline constexpr double most_seconds = 1e18;  // a sum of such numbers stays finite

// What cProfile, profile and pstats write.
Measurement read_pstats(Bytes file);

// What `pyinstrument --renderer json` writes.
Measurement read_pyinstrument(Bytes file);

}  // namespace sonde::prof
