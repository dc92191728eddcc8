#pragma once

#include <string>
#include <string_view>

namespace sonde {

// The value of a variable of the environment, empty if it is not set.
std::string variable(const std::string& name);

// Of names with spaces between them, the first whose variable has a value. Empty if none has.
std::string first_set(const char* names);

// The value without a copy, which lasts until the environment changes.
std::string_view variable_in_place(std::string_view name);

}  // namespace sonde
