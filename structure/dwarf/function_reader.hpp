#pragma once

#include <string>

#include "structure/dwarf/unit_reader.hpp"
#include "structure/flow/code_map.hpp"
#include "structure/function_source.hpp"

namespace sonde::structure {

// Gives as much as can be read, and at the least the symbol's name. Sets `problem` if that is not all.
// Reading functions in the order of their units is much faster.
FunctionSource read_function(const CodeMap& code, const Function& function, UnitReader& unit,
                             std::string& problem);

}  // namespace sonde::structure
