#pragma once

#include <cstdint>

#include "hpcrun-like/arch/system_call.hpp"

namespace sonde::arch {

// `yield` takes no time on cores that run one thread.
inline void pause_spinning() { asm volatile("isb"); }

// What thread-local storage is found from.
inline std::uintptr_t thread_pointer() {
  std::uintptr_t pointer = 0;
  asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}

inline void set_thread_pointer(std::uintptr_t pointer) {
  asm volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}

// Something for the thread pointer to point to. The loader's stack protector is a global variable.
struct alignas(64) ThreadControlBlock {
  std::uintptr_t words[128];
};

// Calls clone. The new thread ends with the status that `work` returns. Returns its id, or a negated error.
inline long start_bare_thread(long flags, char* stack_top, ThreadControlBlock& control, int (*work)()) {
  register long result asm("x0") = flags;
  register auto* stack asm("x1") = stack_top;
  register auto* pointer asm("x3") = &control;
  register long call asm("x8") = SYS_clone;
  register auto* entry asm("x9") = work;
  asm volatile(
      "svc #0\n"
      "cbnz x0, 1f\n"
      "mov x29, #0\n"
      "blr x9\n"
      "mov x8, %[exit]\n"
      "svc #0\n"
      "1:"
      : "+r"(result)
      : "r"(stack), "r"(pointer), "r"(call), "r"(entry), [exit] "i"(SYS_exit)
      : "memory");
  return result;
}

}  // namespace sonde::arch
