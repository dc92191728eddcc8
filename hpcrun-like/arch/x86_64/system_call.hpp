#pragma once

#include <sys/syscall.h>

namespace sonde::arch {

inline long enter_kernel(long number, const long (&words)[6]) {
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

// The call of every processor's that waits for the same thing, and has descriptors in the same arguments.
constexpr long common_call_like(long number) {
  // clang-format off
  switch (number) {
    case SYS_poll: return SYS_ppoll;
    case SYS_pause: return SYS_nanosleep;
    case SYS_select: return SYS_pselect6;
    case SYS_epoll_wait: return SYS_epoll_pwait;
    case SYS_vfork: return SYS_clone;
    case SYS_open: case SYS_creat: case SYS_stat: case SYS_lstat: case SYS_access: case SYS_readlink:
    case SYS_getdents: case SYS_mkdir: case SYS_rmdir: case SYS_unlink: case SYS_rename: case SYS_link:
    case SYS_symlink: case SYS_chmod:
      return SYS_openat;
    default: return number;
  }
  // clang-format on
}

}  // namespace sonde::arch
