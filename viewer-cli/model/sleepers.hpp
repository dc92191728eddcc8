#pragma once

// Wall time adds up over threads, so those that only stand by would swamp it: the threads that MPI, a driver
// or an idle pool keep asleep, and the scripts and launchers that wait for the program. They are found by
// their clocks alone. Their time off the CPU is then set aside, and all else that they did still counts.

#include "viewer-cli/model/experiment.hpp"

namespace sonde::viewer {

// Sets Thread::sleeps_throughout, Thread::barely_runs and Process::is_set_aside. It needs the parts of wall
// time.
void mark_sleepers(Experiment& experiment);

}  // namespace sonde::viewer
