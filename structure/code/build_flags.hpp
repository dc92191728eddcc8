// How a function was built, from its instructions: Clang records no flags, and stripped code has none.
#pragma once

#include <span>
#include <string_view>

#include "structure/code/studied.hpp"

namespace sonde::structure {

// `producer` is the debug information's, and may be empty.
bool is_unoptimised(std::span<const Studied> function, std::string_view producer);

// Marks the branch or the call with which each check ends. Returns the flag that adds most of them, or empty.
std::string_view mark_checks(std::span<Studied> function);

}  // namespace sonde::structure
