// What the exception tables say about code. They survive stripping.
#pragma once

#include <vector>

#include "structure/elf/elf_file.hpp"

namespace sonde::structure {

// A frame description entry (FDE) of .eh_frame. It covers a function, or a part of one.
struct Fde : Range {
  std::uint64_t lsda = 0;               // its language-specific data area, which lists the landing pads
  bool starts_inside_function = false;  // a stack frame exists at its first instruction
};

// Appends, so that a damaged table (which throws Error) leaves the entries before the damage.
void read_fdes(const ElfFile& file, std::vector<Fde>& fdes);

// Calls in the range continue at `landing_pad` when they throw.
struct TryRange : Range {
  std::uint64_t landing_pad = 0;
};

// Appends nothing where the table is not in GCC's format: each language is free to choose its own.
void read_try_ranges(const ElfFile& file, const Fde& fde, std::vector<TryRange>& ranges);

}  // namespace sonde::structure
