#pragma once

#include <cstdio>
#include <cstdlib>

// For the runtime API, the driver API and NVRTC alike.
#define CHECK(call)                                                                \
  do {                                                                             \
    if (const int status = (call)) {                                               \
      std::fprintf(stderr, "%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, status); \
      std::exit(1);                                                                \
    }                                                                              \
  } while (false)

inline void report_results(bool are_right) { std::puts(are_right ? "results: right" : "results: wrong"); }
