#pragma once

#include "structure/flow/loop_lines.hpp"

namespace sonde::structure {

// Moves a loop out of the inlined calls that it seems to lie in, where the sources show that it is a
// caller's.
void return_loops_to_callers(ModuleStructure& module, const LoopsOfFile& loops_of);

}  // namespace sonde::structure
