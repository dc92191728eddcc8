// The names that a run-time compiler leaves in /tmp/perf-PID.map: lines of `START SIZE NAME`, in hexadecimal.
#pragma once

#include <filesystem>

#include "structure/structure.hpp"

namespace sonde::structure {

// The addresses are those of the running process. Lines of another form cost one warning. Throws Error if the
// file cannot be read.
ModuleStructure read_perf_map(const std::filesystem::path& file);

}  // namespace sonde::structure
