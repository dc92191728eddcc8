// The command line of `sonde prof`, which extends hpcprof's.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "prof-db/settings.hpp"

namespace sonde::prof {

enum class Action { build, cached, structures_only, answer };

struct Options {
  Action action = Action::build;
  std::string answer;  // to --help, or the like
  std::vector<std::filesystem::path> inputs;
  Settings settings;               // with no threads, unless -j was given
  std::vector<std::string> notes;  // on options that mean nothing here
};

// Throws Error.
Options parse_options(int count, char** arguments);

}  // namespace sonde::prof
