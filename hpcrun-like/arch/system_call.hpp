// The kernel, reached without libc: nothing here can be interposed, sets errno or is a cancellation point.
#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

#if defined(__x86_64__)
#include "hpcrun-like/arch/x86_64/system_call.hpp"
#else
#include "hpcrun-like/arch/aarch64/system_call.hpp"
#endif

namespace sonde::runtime {

template <class T>
long as_word(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

// A failure comes back as the negated error number.
template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  const long words[6] = {as_word(arguments)...};
  return arch::enter_kernel(number, words);
}

}  // namespace sonde::runtime
