// What the exception tables say about code. They survive stripping.
#pragma once

#include <vector>

#include "structure/elf_file.hpp"

namespace sonde::structure {

// The code that one entry of .eh_frame describes: a function, or a part of one.
struct Frame : Range {
  std::uint64_t exception_table = 0;
  bool starts_inside_function = false;  // a stack frame exists at its first instruction
};

// Appends, so that a damaged table (which throws Error) leaves the entries before the damage.
void read_frames(const ElfFile& file, std::vector<Frame>& frames);

// Calls in the range continue at `landing_pad` when they throw.
struct TryRange : Range {
  std::uint64_t landing_pad = 0;
};

// Appends nothing where the table is not in GCC's format: each language is free to choose its own.
void read_try_ranges(const ElfFile& file, const Frame& frame, std::vector<TryRange>& ranges);

}  // namespace sonde::structure
