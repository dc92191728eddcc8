#include "hpcrun-like/helper/blocking_call.hpp"

#include <linux/futex.h>
#include <poll.h>

#include "hpcrun-like/arch/system_call.hpp"
#include "hpcrun-like/handler/locks.hpp"
#include "hpcrun-like/helper/files.hpp"

namespace sonde::runtime {
namespace {

using schema::TimePart;

// By its link's text. Asking the file itself could wait for a file server.
TimePart kind_of_descriptor(int thread_id, int descriptor) {
  char buffer[32];
  const long size = system_call(SYS_readlinkat, AT_FDCWD,
                                path_in_thread(thread_id, "fd/", descriptor).c_str(), buffer, sizeof buffer);
  const std::string_view target(buffer, std::max(size, 0L));
  if (target.starts_with("socket:")) return TimePart::socket;
  if (target.starts_with("pipe:")) return TimePart::pipe;
  if (target.starts_with("anon_inode:[timerfd")) return TimePart::sleep;
  if (target.starts_with("anon_inode:[eventfd")) return TimePart::lock;
  if (target.starts_with("anon_inode:[pidfd")) return TimePart::child;
  const bool is_device = target.starts_with("/dev/") && !target.starts_with("/dev/shm/");
  return target.starts_with('/') && !is_device ? TimePart::file : TimePart::other;
}

// A wait for several descriptors. An event loop also watches a pipe or an eventfd, only to be woken.
class DescriptorSet {
 public:
  explicit DescriptorSet(int thread_id) : thread_id_(thread_id) {}

  // False once it has seen enough.
  bool add(int descriptor) {
    constexpr unsigned most_examined = 8;
    if (descriptor < 0) return true;
    const TimePart kind = kind_of_descriptor(thread_id_, descriptor);
    kind_ = count_++ == 0 ? kind : std::min(kind_, kind);
    return count_ < most_examined && kind_ != TimePart::socket;
  }

  TimePart kind() const { return kind_; }

 private:
  int thread_id_;
  unsigned count_ = 0;
  TimePart kind_ = TimePart::sleep;
};

TimePart kind_of_poll(const BlockingCall& call, int thread_id) {
  pollfd entries[16] = {};
  const std::size_t count = std::min<std::size_t>(call.arguments[1], std::size(entries));
  if (!copy_memory(thread_id, call.arguments[0], entries, count * sizeof *entries)) return TimePart::other;
  DescriptorSet set(thread_id);
  for (std::size_t i = 0; i < count && set.add(entries[i].fd);) ++i;
  return set.kind();
}

TimePart kind_of_select(const BlockingCall& call, int thread_id) {
  DescriptorSet set(thread_id);
  unsigned char bits[128] = {};
  const int count = std::clamp<int>(call.arguments[0], 0, 8 * sizeof bits);
  for (const std::uint64_t address : {call.arguments[1], call.arguments[2]}) {
    if (address == 0 || !copy_memory(thread_id, address, bits, (count + 7) / 8)) continue;
    for (int descriptor = 0; descriptor < count; ++descriptor) {
      if ((bits[descriptor / 8] >> descriptor % 8 & 1) != 0 && !set.add(descriptor)) return set.kind();
    }
  }
  return set.kind();
}

TimePart kind_of_epoll(const BlockingCall& call, int thread_id) {
  DescriptorSet set(thread_id);
  char buffer[512];
  for_each_line(path_in_thread(thread_id, "fdinfo/", static_cast<int>(call.arguments[0])).c_str(), buffer,
                [&](std::string_view line) {
                  return take_field(line, ':') != "tfd" || set.add(static_cast<int>(to_number(line)));
                });
  return set.kind();
}

}  // namespace

std::optional<BlockingCall> parse_blocking_call(std::string_view line) {
  if (line.empty() || line.starts_with("running")) return std::nullopt;
  const std::string_view number = take_field(line, ' ');
  BlockingCall call{number.starts_with('-') ? -1 : static_cast<long>(to_number(number))};
  const auto next_word = [&] {
    take_field(line, 'x');
    return to_number(line, 16);
  };
  for (std::uint64_t& argument : call.arguments) argument = call.number >= 0 ? next_word() : 0;
  call.sp = next_word();
  call.pc = next_word();
  return call.pc != 0 ? std::optional(call) : std::nullopt;
}

std::uintptr_t awaited_mutex(const BlockingCall& call) {
  const std::uint32_t command = call.arguments[1] & FUTEX_CMD_MASK;
  const bool waits = call.number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
  return waits && static_cast<std::uint32_t>(call.arguments[2]) == contended_mutex ? call.arguments[0] : 0;
}

TimePart classify(const BlockingCall& call, int thread_id) {
  // Older headers have no names for these.
  constexpr long io_uring_enter = 426, clone3 = 435, openat2 = 437, faccessat2 = 439, epoll_pwait2 = 441,
                 futex_waitv = 449, futex_wait = 455;
  // clang-format off
  switch (arch::common_call_like(call.number)) {
    case SYS_read: case SYS_readv: case SYS_write: case SYS_writev: case SYS_ioctl:
    case SYS_sendfile: case SYS_splice: case SYS_tee: case SYS_vmsplice:
      return kind_of_descriptor(thread_id, static_cast<int>(call.arguments[0]));
    case SYS_ppoll: return kind_of_poll(call, thread_id);
    case SYS_pselect6: return kind_of_select(call, thread_id);
    case SYS_epoll_pwait: case epoll_pwait2: return kind_of_epoll(call, thread_id);
    case SYS_accept: case SYS_accept4: case SYS_connect: case SYS_sendto: case SYS_sendmsg: case SYS_sendmmsg:
    case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
      return TimePart::socket;
    case SYS_msgrcv: case SYS_msgsnd: case SYS_mq_timedreceive: case SYS_mq_timedsend: return TimePart::pipe;
    case SYS_futex: case futex_waitv: case futex_wait: case SYS_semop: case SYS_semtimedop: case SYS_flock:
    case SYS_fcntl:
      return TimePart::lock;
    case SYS_nanosleep: case SYS_clock_nanosleep: return TimePart::sleep;
    case SYS_wait4: case SYS_waitid: case SYS_clone: case clone3: return TimePart::child;
    case SYS_pread64: case SYS_preadv: case SYS_preadv2: case SYS_pwrite64: case SYS_pwritev:
    case SYS_pwritev2: case SYS_copy_file_range: case SYS_fsync: case SYS_fdatasync: case SYS_sync:
    case SYS_syncfs: case SYS_sync_file_range: case SYS_msync: case SYS_fallocate: case SYS_truncate:
    case SYS_ftruncate: case SYS_openat: case openat2: case SYS_close: case SYS_lseek: case SYS_fstat:
    case SYS_newfstatat: case SYS_statx: case SYS_statfs: case SYS_fstatfs: case SYS_faccessat:
    case faccessat2: case SYS_readlinkat: case SYS_getdents64: case SYS_mkdirat: case SYS_unlinkat:
    case SYS_renameat: case SYS_renameat2: case SYS_linkat: case SYS_symlinkat: case SYS_fchmod:
    case SYS_fchmodat: case SYS_utimensat: case SYS_getxattr: case SYS_fgetxattr: case SYS_lgetxattr:
    case SYS_readahead: case SYS_fadvise64: case SYS_io_getevents: case SYS_io_submit: case io_uring_enter:
      return TimePart::file;
    default: return TimePart::other;
  }
  // clang-format on
}

}  // namespace sonde::runtime
