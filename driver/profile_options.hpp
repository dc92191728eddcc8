#pragma once

#include "driver/commands.hpp"

namespace sonde::driver {

struct ProfileOptions {
  bool wants_help = false;
  std::string ranks;
  std::string launcher;  // shell words
  std::string measurements;
  std::string database;
  std::string remote;
  std::string remote_setup;
  std::string send_marker;  // set on the remote side: the database follows this on standard output
  Arguments run_options;
  Command program;
};

ProfileOptions parse_profile_options(const Arguments& words);

// The same job as a command line, for the remote side.
Arguments remote_arguments(const ProfileOptions& options);

std::string profile_usage();

}  // namespace sonde::driver
