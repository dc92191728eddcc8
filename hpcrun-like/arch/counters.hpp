// The processor's counters of time and of events, read without the kernel.
#pragma once

#if defined(__x86_64__)
#include "hpcrun-like/arch/x86_64/counters.hpp"
#else
#include "hpcrun-like/arch/aarch64/counters.hpp"
#endif
