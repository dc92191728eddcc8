#pragma once

#include <string>

#include "hpcrun-like/format/measurement.hpp"

namespace sonde::measurement {

// The bytes of a whole file at once, for tests and benchmarks. The runtime writes its own as it goes.
std::string serialise(const Process& process);

}  // namespace sonde::measurement
