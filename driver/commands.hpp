#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/process.hpp"

namespace sonde::driver {

using Arguments = std::vector<std::string>;

// Runs the command that the first argument names, and returns the exit status. Called by the name of one of
// HPCToolkit's programs, it stands in for that.
int dispatch(const std::string& called_as, const Arguments& arguments);

// Returns the path of the database's builder. It changes the environment, so no job may be started
// afterwards.
std::string prepare_builder();

// The viewer knows one format. It is told which program turns every other input into that.
Command viewer_command(std::string_view name);

// The path of `sonde` itself.
std::string front_command();

}  // namespace sonde::driver
