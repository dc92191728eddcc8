// Giving each of the program's threads its state, and starting and stopping its clock and its sources.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// The function below which the call paths of threads start.
unwind::Address thread_root();

void begin_main_thread(unwind::Address stack_end);

// In the child of a fork: first while no other thread runs, and then once the helper does.
void forget_other_threads();
void restart_as_main_thread();

bool is_only_thread();

// Of the calling thread, around the end of the process or an exec.
void stop_sampling();
void restart_sampling();

}  // namespace sonde::runtime
