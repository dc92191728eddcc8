#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "structure/elf/elf_file.hpp"

namespace sonde::structure {

struct Symbol : Range {  // empty if the symbol has no size
  std::string_view name;
  std::uint64_t hot_part = 0;  // for a `.cold` part, the entry of its function
  bool has_aliases = false;
};

struct Symbols {
  std::vector<Symbol> functions;  // sorted, with the best-known name for each address
  std::vector<Range> data;        // amid the code, by its mapping symbols; sorted
  bool complete = false;          // local functions are among them
  bool damaged = false;
};

// From the binary and, if there is one, its separate debug file.
Symbols read_symbols(const ElfFile& binary, const ElfFile* debug_file);

// What the loader puts in a slot of the global offset table.
struct Import {
  std::string_view name;
  std::uint64_t definition = 0;  // if this binary has one
};

std::unordered_map<std::uint64_t, Import> read_imports(const ElfFile& binary);

}  // namespace sonde::structure
