#pragma once

#include <string>

namespace sonde {

// The value of a variable of the environment, empty if it is not set.
std::string variable(const std::string& name);

// Of names with spaces between them, the first whose variable has a value. Empty if none has.
std::string first_set(const char* names);

}  // namespace sonde
