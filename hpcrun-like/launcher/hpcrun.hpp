// Standing in for hpcrun: its variables, and the command lines of the VS Code task, which leaves out the
// first `-e` and the space after the last event.
#pragma once

#include "hpcrun-like/launcher/options.hpp"

namespace sonde::launcher {

// Whether the first word, where the program should be, is an event with more options after it.
bool is_bare_event(std::span<const std::string> words);

void follow_hpcrun(Options& options);

}  // namespace sonde::launcher
