#pragma once

#include <cstdint>

#include "hpcrun-like/runtime/next.hpp"

// For plug-ins: how often the calling thread has offered its core to others.
SONDE_EXPORT std::uint64_t sonde_runtime_yields();
