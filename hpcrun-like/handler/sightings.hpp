// Feeding a thread's timeline with its sightings. The caller holds the thread, and times are monotonic.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// The sighting stands for `weight_ns` up to `end_ns`.
void add_to_timeline(Thread& thread, Item item, TimePart part, std::uint64_t weight_ns, std::uint64_t end_ns);

// Adds the profile's open wait, if it has one, and closes it. Until then a reader adds it, so a thread that
// goes on waiting changes nothing in the file.
void close_wait(Thread& thread, std::uint64_t end_ns);

}  // namespace sonde::runtime
