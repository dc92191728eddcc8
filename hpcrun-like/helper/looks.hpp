// The helper's rounds of the program's threads.
#pragma once

#include <cstdint>

namespace sonde::runtime {

// Returns the time of the next round.
std::uint64_t look_if_due();

// When the process ends: charges all the time that has passed, with or without a call path.
void settle_all_time();

// Closes the descriptors, when the helper stops.
void drop_watches();

// In the child of a fork.
void forget_watches();

}  // namespace sonde::runtime
