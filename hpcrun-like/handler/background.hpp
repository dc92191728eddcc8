// The thread that writes buffered blocks, and that notes the time so that a killed process's last wait has
// an end. It exists only where one of the two is needed. The C library does not count it, so the process
// still exits when the program's last thread ends.
#pragma once

namespace sonde::runtime {

void start_background_thread();

// Returns when the kernel no longer counts it. True if there was one.
bool stop_background_thread();

// In the child of a fork, which has none.
void forget_background_thread();

}  // namespace sonde::runtime
