#pragma once

#include "hpcrun-like/launcher/options.hpp"

namespace sonde::launcher {

// Does what the command line asks. To measure a program it becomes that program, and does not return.
int launch(const Options& options);

}  // namespace sonde::launcher
