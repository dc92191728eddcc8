// For a plug-in that is in every run. Nobody has asked for its call paths, so it takes them only where that
// is safe and of use.
#pragma once

#include <cstdint>

#include "hpcrun-like/runtime/next.hpp"

// Whether the caller is on its thread's own stack, with room for a walk. A signal stack or a coroutine's may
// be of any size.
SONDE_EXPORT bool sonde_runtime_has_stack_room();

// False in a child that has not yet run for long enough to get a file, and once the file is finished.
SONDE_EXPORT bool sonde_runtime_keeps_paths();

// Adds to the time that the report gives as Sonde's own. Only during a stay in Sonde.
SONDE_EXPORT void sonde_runtime_count_overhead(std::uint64_t ns);

// False in the child of a vfork, which has the parent's memory and descriptors of its own.
SONDE_EXPORT bool sonde_runtime_is_measuring_this_process();
