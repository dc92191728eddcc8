// The signal handler itself.
#pragma once

#include <csignal>

namespace sonde::runtime {

// What the program believes the action for the sampling signal to be.
inline constinit struct sigaction program_action{};

void dispatch_signal(int signal, siginfo_t* information, void* context);

}  // namespace sonde::runtime
