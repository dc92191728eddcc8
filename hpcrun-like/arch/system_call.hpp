// The kernel, reached without libc: nothing here can be interposed, sets errno or is a cancellation point.
#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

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
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace sonde::runtime
