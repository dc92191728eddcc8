// Sonde keeps one signal, and an alternate stack on each thread, for itself. The program's calls that would
// change them change a copy instead, and signals that are not Sonde's reach the program's handler.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

void take_over_signal();
bool program_handles_sampling_signal();

// On a thread that has just begun.
void adopt_signal_state(Thread& thread);
void release_signal_stack(Thread& thread);

// Around an exec, which passes on the signal mask: makes it the one that the program has asked for.
void reveal_signal_mask();
void conceal_signal_mask();

}  // namespace sonde::runtime
