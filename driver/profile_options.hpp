#pragma once

#include <optional>

#include "driver/commands.hpp"

namespace sonde::driver {

struct ProfileOptions {
  std::optional<std::string> answer;  // to --help, or the like
  std::string ranks;
  std::string launcher;  // shell words
  std::string measurements;
  std::string database;
  std::string remote;
  std::string remote_setup;
  std::string send_marker;   // set on the remote side: the database follows this on standard output
  Arguments run_options;     // those for `sonde run`
  Arguments remote_options;  // those for `sonde profile` on the remote side
  Command program;
};

ProfileOptions parse_profile_options(const Arguments& words);

}  // namespace sonde::driver
