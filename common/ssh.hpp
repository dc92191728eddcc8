// Running Sonde on another machine, through the user's own ssh.
#pragma once

#include "common/process.hpp"

namespace sonde {

struct Remote {
  std::string host;
  std::string setup;  // a shell command to run first

  // Runs `sonde ARGUMENTS` there. They are written as a POSIX shell needs them.
  Command command(const std::string& arguments, bool with_terminal) const;
  // Throws Error if that command's status says that Sonde did not get to run.
  void explain_failure(int status) const;
  [[noreturn]] void fail_for_connection() const;
};

// A path as one of those arguments. A leading ~ or ~USER is left for the other machine to expand.
std::string remote_path(const std::string& path);

}  // namespace sonde
