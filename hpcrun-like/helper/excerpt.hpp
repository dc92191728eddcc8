// Copies as much of a binary as is worth its room. A small one is copied whole. Of a large one, an excerpt is
// made: an ELF file with the same sections and no segments, in which the sections that were left out hold no
// bytes.
#pragma once

#include <cstdint>

#include "hpcrun-like/helper/files.hpp"

namespace sonde::runtime {

// A file's bytes, by its descriptor or in a mapping. Reading past its end fails, and raises no signal.
struct BinarySource {
  int descriptor = -1;
  std::uintptr_t mapping = 0;
  std::uint64_t size = 0;

  bool read(std::uint64_t offset, void* to, std::size_t count) const;
};

struct Excerpt {
  bool is_written = false;
  bool lacks_debug_information = false;  // which the binary has
};

Excerpt write_excerpt(const BinarySource& source, bool is_program, std::uint64_t room,
                      const PrivateFile& copy);

}  // namespace sonde::runtime
