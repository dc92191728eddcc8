// The kernel refuses some namespaces to a process with a second thread, so the helper makes way for those.
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "hpcrun-like/arch/abi.hpp"
#include "hpcrun-like/helper/files.hpp"
#include "hpcrun-like/helper/helper.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/threads.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

constexpr long no_descriptor = -1;

// A new helper would close a copy of each descriptor. Only the drivers of files and devices see that.
bool has_opened_files(long namespace_descriptor, long table_size) {
  for (long number = STDERR_FILENO + 1; number < table_size; ++number) {
    struct stat status{};
    if (number != namespace_descriptor && system_call(SYS_fstat, number, &status) == 0 &&
        (S_ISREG(status.st_mode) || S_ISCHR(status.st_mode))) {
      return true;
    }
  }
  return false;
}

template <class Call>
int without_sondes_threads(long namespace_descriptor, Call call) {
  const int saved_errno = errno;
  int result = call();
  const auto is_refused = [&] { return result != 0 && (errno == EINVAL || errno == EUSERS); };
  if (!is_refused() || !is_measuring_this_process() || !is_only_thread()) return result;
  const AllSignalsBlocked blocked;
  const bool had_helper = stop_helper();
  const bool may_restart = had_helper && !has_opened_files(namespace_descriptor, descriptor_table_size());
  // A thread that has only just ended still counts.
  const timespec moment = to_timespec(1'000'000);
  for (int attempt = 0; is_refused() && attempt < 20; ++attempt) {
    if (attempt > 0) system_call(SYS_nanosleep, &moment, nullptr);
    result = call();
  }
  if (result == 0) errno = saved_errno;
  if (may_restart) {
    start_helper();
  } else if (had_helper) {
    note_absent_helper("Sonde's thread ended for the program's change of namespace");
  }
  return result;
}

// Allocators call `syscall` while they start, when dlsym must not be called. Until then it is made here.
auto* const next_syscall = SONDE_NEXT(syscall);

long pass_on(long number, const long (&words)[6]) {
  const auto [a, b, c, d, e, f] = words;
  if (next_syscall != nullptr) {
    const long result = next_syscall(number, a, b, c, d, e, f);
    // The call must not become a jump. libgomp waits here, and only this frame saves its return address.
    if constexpr (arch::has_link_register) asm volatile("");
    return result;
  }
  constexpr long last_error = 4095;
  const long result = system_call(number, a, b, c, d, e, f);
  if (result >= 0 || result < -last_error) return result;
  errno = static_cast<int>(-result);
  return -1;
}

}  // namespace
}  // namespace sonde::runtime

using namespace sonde::runtime;

SONDE_EXPORT int unshare(int flags) noexcept {
  return without_sondes_threads(no_descriptor, [&] { return SONDE_NEXT(unshare)(flags); });
}

SONDE_EXPORT int setns(int descriptor, int kind) noexcept {
  return without_sondes_threads(descriptor, [&] { return SONDE_NEXT(setns)(descriptor, kind); });
}

SONDE_EXPORT long syscall(long number, ...) noexcept {
  long words[6];
  va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  if (number != SYS_unshare && number != SYS_setns) return pass_on(number, words);
  return without_sondes_threads(number == SYS_setns ? static_cast<int>(words[0]) : no_descriptor,
                                [&] { return static_cast<int>(pass_on(number, words)); });
}
