#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "structure/flow/source_loops.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// Nothing for a file that cannot be read, or may not be the text that was compiled.
using SourceLoops = std::optional<std::vector<SourceLoop>>;
using LoopsOfFile = std::function<const SourceLoops&(FileId)>;

// Moves each loop to the line of its `for`, `while` or `do`.
void correct_loop_lines(ModuleStructure& module, const LoopsOfFile& loops_of);

}  // namespace sonde::structure
