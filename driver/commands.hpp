#pragma once

#include <string>
#include <vector>

namespace sonde::driver {

using Arguments = std::vector<std::string>;

// Runs the command that the first argument names, and returns the exit status.
int dispatch(const Arguments& arguments);

}  // namespace sonde::driver
