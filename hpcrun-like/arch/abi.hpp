// The facts about Linux on the processor that the runtime is built for: ELF's numbers, registers in DWARF's
// numbering, and the shape of calls and frames.
//
// Each header in this folder takes its definitions from the processor's own folder, and both give the same
// names.
#pragma once

#if defined(__x86_64__)
#include "hpcrun-like/arch/x86_64/abi.hpp"
#else
#include "hpcrun-like/arch/aarch64/abi.hpp"
#endif
