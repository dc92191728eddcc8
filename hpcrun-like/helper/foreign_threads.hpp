// Threads that did not come through Sonde's pthread_create: those of a library that was opened with
// RTLD_DEEPBIND or dlmopen, the C library's own, and those of a bare clone.
#pragma once

#include <cstdint>

namespace sonde::runtime {

struct ThreadCensus {
  std::uint64_t next_ns;
  // All of the program's threads have left by a bare system call, and the process ends with the helper.
  bool has_program_ended = false;
  int exit_status = 0;
};

// Gives a state to each thread that has none.
ThreadCensus count_threads_if_due();

void forget_census();

}  // namespace sonde::runtime
