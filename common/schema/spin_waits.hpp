// The calls that a spin wait makes between two looks, which both the loop's analysis and the viewer must
// know.
#pragma once

#include <string_view>

namespace sonde::schema {

// These are glibc's names, its aliases for them, and the mangled ones of libstdc++.
constexpr bool yields(std::string_view function) {
  return function.ends_with("sched_yield") || function == "pthread_yield" || function == "thrd_yield" ||
         function.find("__gthread_yield") != function.npos || function == "_ZNSt11this_thread5yieldEv";
}

constexpr bool passes_the_time(std::string_view function) {
  return yields(function) || function.ends_with("clock_gettime") || function.ends_with("gettimeofday");
}

}  // namespace sonde::schema
