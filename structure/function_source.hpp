// What the debug information says about one function.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "structure/range.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// The function itself, or a call that was inlined into it.
struct Level {
  std::uint32_t parent = 0;
  std::string name;
  SourceLine source;
  SourceLine call_site;
};

struct SourceSpan : Range {
  std::uint32_t level = 0;
  SourceLine source;
};

struct FunctionSource {
  std::vector<std::string> files;        // the first is empty, for an unknown file
  std::vector<Level> levels;             // the first is the function; a parent precedes its children
  std::vector<SourceSpan> spans;         // sorted; they cover the function exactly
  std::vector<std::uint64_t> dead_ends;  // sorted return addresses of calls that never return
};

}  // namespace sonde::structure
