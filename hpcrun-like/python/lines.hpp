#pragma once

#include "hpcrun-like/python/layout.hpp"
#include "hpcrun-like/python/snapshot.hpp"

namespace sonde::python {

// The line of the instruction `offset` bytes into a code object with this table of lines. An instruction that
// has no line gets that of the last one before it.
std::uint32_t line_at(LineFormat format, ByteReader table, std::int32_t first_line, std::int64_t offset);

}  // namespace sonde::python
