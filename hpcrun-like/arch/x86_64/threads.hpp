#pragma once

#include <cstdint>

#include "hpcrun-like/arch/system_call.hpp"

namespace sonde::arch {

inline void pause_spinning() { __builtin_ia32_pause(); }

// What thread-local storage is found from.
inline std::uintptr_t thread_pointer() {
  std::uintptr_t pointer = 0;
  asm volatile("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

inline void set_thread_pointer(std::uintptr_t pointer) {
  constexpr int set_fs = 0x1002;  // ARCH_SET_FS
  runtime::system_call(SYS_arch_prctl, set_fs, pointer);
}

// Enough of one for the loader's code, which looks there for its stack protector.
struct alignas(64) ThreadControlBlock {
  const ThreadControlBlock* self;
  std::uintptr_t rest[127];
};

// Calls clone. The new thread ends with the status that `work` returns. Returns its id, or a negated error.
inline long start_bare_thread(long flags, char* stack_top, ThreadControlBlock& control, int (*work)()) {
  control.self = &control;
  long result = SYS_clone;
  register auto* pointer asm("r8") = &control;
  register auto* entry asm("r12") = work;
  asm volatile(
      "syscall\n"
      "test %%rax, %%rax\n"
      "jnz 1f\n"
      "xor %%ebp, %%ebp\n"
      "call *%%r12\n"
      "mov %%eax, %%edi\n"
      "mov %[exit], %%eax\n"
      "syscall\n"
      "1:"
      : "+a"(result)
      : "D"(flags), "S"(stack_top), "r"(pointer), "r"(entry), [exit] "i"(SYS_exit)
      : "rcx", "r11", "memory", "cc");
  return result;
}

}  // namespace sonde::arch
