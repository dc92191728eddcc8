// The beginning and the end of measurement in a process.
#pragma once

#include "hpcrun-like/format/layout.hpp"

namespace sonde::runtime {

// Runs once, from the library's constructor or from whatever needs it sooner.
void start_runtime();

// Stops the calling thread's sources and completes the file. Safe in a signal handler.
void finish_process(measurement::Ending ending, int exit_status);

// After an exec that failed.
void resume_process();

}  // namespace sonde::runtime
