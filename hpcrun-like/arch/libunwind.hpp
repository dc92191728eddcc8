// libunwind has a header, a library and a prefix of symbols for each processor.
#pragma once

#if defined(__x86_64__)
#include <libunwind-x86_64.h>
#define SONDE_LIBUNWIND_FILE "libunwind-x86_64.so.8"
#define SONDE_LIBUNWIND_SYMBOL(name) "_Ux86_64_" #name
#else
#include <libunwind-aarch64.h>
#define SONDE_LIBUNWIND_FILE "libunwind-aarch64.so.8"
#define SONDE_LIBUNWIND_SYMBOL(name) "_Uaarch64_" #name
#endif
