// Finding the program, and refusing one that cannot be measured.
#pragma once

#include <string>
#include <vector>

namespace sonde::launcher {

struct Program {
  std::string path;
  std::vector<std::string> libraries;  // those that it names itself; for a script, its interpreter's
};

bool is_program(const std::string& name);

// `name` is looked for on PATH unless it has a slash. Throws Error if it cannot run with a preloaded library.
Program examine_program(const std::string& name);

}  // namespace sonde::launcher
