#pragma once

#include "hpcrun-like/launcher/directory.hpp"
#include "hpcrun-like/launcher/options.hpp"

namespace sonde::launcher {

// Does what the command line asks. To measure a program it becomes that program, and does not return.
int launch(const Options& options);

// Two of its steps. The first finds all that can be wrong, and writes nothing.
Plan plan_run(const Options& options, const Job& job);
// Sets this process's environment for the exec, and returns the command.
Command prepare_process(const Options& options, const Job& job, const Destination& destination, Plan& plan);

}  // namespace sonde::launcher
