// The command line of `sonde struct`, which is hpcstruct's.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sonde::structure {

struct Replacement {
  std::string from;
  std::string to;
};

struct Options {
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path builder;  // the program that can read measurements
  unsigned jobs = 0;              // 0 for all cores
  std::vector<Replacement> replacements;
  std::optional<std::filesystem::path> cache;  // if chosen; empty for none
  bool verbose = false;
};

// Nothing if the help or the version was asked for, and printed. Throws Error.
std::optional<Options> parse_options(int count, char** arguments);

}  // namespace sonde::structure
