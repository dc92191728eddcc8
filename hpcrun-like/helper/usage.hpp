// What the process uses as time goes on: memory, CPU time, and bytes read and written. On the helper thread.
#pragma once

#include "hpcrun-like/format/layout.hpp"

namespace sonde::runtime {

// Adds a reading to the file's blocks. It goes out with the write that follows, and so needs none of its own.
void read_usage(const measurement::ProcessStatus& status);

void close_usage_files();

// In the child of a fork.
void forget_usage();

}  // namespace sonde::runtime
