// What the processor can do, and what a signal found in its general and vector registers.
#pragma once

#if defined(__x86_64__)
#include "hpcrun-like/arch/x86_64/processor.hpp"
#else
#include "hpcrun-like/arch/aarch64/processor.hpp"
#endif
