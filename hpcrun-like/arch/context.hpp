// A thread's registers: those that a signal found, and the running function's own.
#pragma once

#if defined(__x86_64__)
#include "hpcrun-like/arch/x86_64/context.hpp"
#else
#include "hpcrun-like/arch/aarch64/context.hpp"
#endif
