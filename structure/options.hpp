// The command line of `sonde struct`, which is hpcstruct's.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "structure/replacement.hpp"

namespace sonde::structure {

struct Options {
  std::filesystem::path input;
  std::filesystem::path output;
  unsigned jobs = 0;  // 0 for all cores
  std::vector<Replacement> replacements;
  std::optional<std::filesystem::path> cache;  // if chosen; empty for none
  bool verbose = false;
};

// Nothing if the help or the version was asked for, and printed. Throws Error.
std::optional<Options> parse_options(int count, char** arguments);

}  // namespace sonde::structure
