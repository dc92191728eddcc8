#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "common/files.hpp"

namespace sonde {

// Meanwhile, what libraries and child processes write to standard error goes nowhere.
class Silence {
 public:
  Silence() : saved_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) {
    if (saved_) dup2(Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDERR_FILENO);
  }
  ~Silence() {
    if (saved_) dup2(saved_.get(), STDERR_FILENO);
  }

 private:
  Descriptor saved_;
};

}  // namespace sonde
