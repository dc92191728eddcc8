// Giving each of the program's threads its state, and starting and stopping its sources.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// The function below which the call paths of threads start.
unwind::Address thread_root();

void begin_main_thread(unwind::Address stack_end);

// In the child of a fork.
void restart_as_main_thread();

// Empties every thread's profile. No other thread may be running.
void forget_profiles();

bool is_only_thread();

// Stops the calling thread's sources, and records the time that no sample has taken.
void stop_for_process_end();
void restart_after_process_end();

// An id that no other profile of the process has.
std::uint32_t next_profile_id();

}  // namespace sonde::runtime
