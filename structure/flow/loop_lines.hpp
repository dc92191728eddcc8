#pragma once

#include <functional>
#include <string>
#include <vector>

#include "structure/flow/source_loops.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// Moves each loop to the line of its `for`, `while` or `do`. `loops_of` is asked once for each file that
// holds a loop, and gives nothing for one that it cannot read or does not trust.
void correct_loop_lines(ModuleStructure& module,
                        const std::function<std::vector<SourceLoop>(const std::string&)>& loops_of);

}  // namespace sonde::structure
