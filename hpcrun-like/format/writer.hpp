#pragma once

#include <string>

#include "hpcrun-like/format/measurement.hpp"

namespace sonde::measurement {

// The bytes of a whole file at once. The runtime does not use this: it writes its own file as it goes.
std::string serialise(const Process& process);

}  // namespace sonde::measurement
