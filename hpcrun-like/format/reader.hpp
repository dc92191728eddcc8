#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "common/mapped_file.hpp"
#include "hpcrun-like/format/measurement.hpp"

namespace sonde::measurement {

// How much of a file to read. Each level includes those before it.
enum class Detail {
  records,  // everything but the profiles' nodes, values, rows, timelines and traces
  trees,
  traces,
};

// Damage costs only the part that it hits, and is described in Process::damage. Throws Error for a file that
// is no measurement or has a newer format. Memory is bounded by a constant times the size of the input.
Process parse_process(Bytes bytes, Detail detail = Detail::traces);

// The same for a file, which the error names. The file of a running process may have grown by the next call.
Process read_process(const std::filesystem::path& file, Detail detail = Detail::traces);

// From the header alone; 0 if there is none.
std::uint64_t last_update_ns(const std::filesystem::path& file);

// The process files of a measurement directory (`rank-*/*.sonde`), or of one rank's directory, sorted.
std::vector<std::filesystem::path> find_process_files(const std::filesystem::path& directory);

}  // namespace sonde::measurement
