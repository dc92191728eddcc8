// Threads, below the C library.
#pragma once

#if defined(__x86_64__)
#include "hpcrun-like/arch/x86_64/threads.hpp"
#else
#include "hpcrun-like/arch/aarch64/threads.hpp"
#endif
