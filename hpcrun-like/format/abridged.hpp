// Most of a file is often of no use to its reader: a rank's windows of MPI calls take megabytes, and its tree
// some tens of kilobytes. An abridged file is a valid one that has only the blocks that are wanted.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "hpcrun-like/format/reader.hpp"

namespace sonde::measurement {

// Fills the buffer from this offset of a file, and returns the bytes read. They are fewer only at its end.
using ReadAt = std::function<std::size_t(std::uint64_t offset, std::span<char> buffer)>;

// Of the other blocks it reads only the headers. Damage to those that are kept stays damage.
std::string abridge(const ReadAt& read, Detail detail);

}  // namespace sonde::measurement
