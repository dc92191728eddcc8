// The signal handler itself.
#pragma once

#include <csignal>

namespace sonde::runtime {

// What the program believes the action for the sampling signal to be.
inline constinit struct sigaction program_action{};

// It must be installed with all signals masked but the stand-in of signal_mask.hpp.
void dispatch_signal(int signal, siginfo_t* information, void* context);

}  // namespace sonde::runtime
