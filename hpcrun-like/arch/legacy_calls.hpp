// System calls that only older processors have.
#pragma once

#include <sys/syscall.h>

namespace sonde::arch {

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
