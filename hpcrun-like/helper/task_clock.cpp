#include "hpcrun-like/helper/task_clock.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "hpcrun-like/base/random.hpp"
#include "hpcrun-like/base/sampling_signal.hpp"
#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/helper/files.hpp"

namespace sonde::runtime {
namespace {

// A signal carries the number of the descriptor through which it was asked for, and the handler knows a task
// clock's by that.
bool route_as_task_clock(long descriptor, int thread_id) {
  const bool is_routed = system_call(SYS_dup3, descriptor, task_clock_descriptor, 0) >= 0 &&
                         route_overflows(task_clock_descriptor, thread_id) == 0;
  const PrivateFile placeholder("/", O_PATH);
  system_call(SYS_dup3, placeholder.get(), task_clock_descriptor, 0);
  return is_routed;
}

}  // namespace

long route_overflows(int descriptor, int thread_id) {
  const f_owner_ex owner{F_OWNER_TID, thread_id};
  long result = system_call(SYS_fcntl, descriptor, F_SETOWN_EX, &owner);
  if (result == 0) result = system_call(SYS_fcntl, descriptor, F_SETSIG, sampling_signal);
  return result == 0 ? system_call(SYS_fcntl, descriptor, F_SETFL, O_ASYNC) : result;
}

// Every second period mirrors the one before, so that even a short run gets the rate asked for.
std::uint64_t TaskClock::choose_period() {
  constexpr std::uint64_t whole = 1 << 16;
  const bool is_mirror = share_to_mirror_ != 0;
  const std::uint64_t share =
      is_mirror ? 2 * whole - share_to_mirror_ : random_between(whole * 3 / 5, whole * 7 / 5);
  share_to_mirror_ = is_mirror ? 0 : share;
  return clock_settings.period_ns() * share / whole;
}

std::uint64_t TaskClock::open(int thread_id) {
  perf_event_attr attributes{
      .type = PERF_TYPE_SOFTWARE, .size = PERF_ATTR_SIZE_VER2, .config = PERF_COUNT_SW_TASK_CLOCK};
  attributes.sample_period = choose_period();
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  const long descriptor =
      system_call(SYS_perf_event_open, &attributes, thread_id, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (descriptor == -EACCES || descriptor == -EPERM || descriptor == -ENOSYS)
    clock_settings.has_task_clock = false;
  if (descriptor < 0) return 0;
  descriptor_ = static_cast<int>(descriptor);
  if (may_keep_descriptor(descriptor) && route_as_task_clock(descriptor, thread_id) &&
      system_call(SYS_ioctl, descriptor, PERF_EVENT_IOC_ENABLE, 0) == 0) {
    return attributes.sample_period;
  }
  close();
  return 0;
}

std::uint64_t TaskClock::change_period() {
  const std::uint64_t period_ns = choose_period();
  return system_call(SYS_ioctl, descriptor_, PERF_EVENT_IOC_PERIOD, &period_ns) == 0 ? period_ns : 0;
}

void TaskClock::close() {
  if (is_open()) system_call(SYS_close, descriptor_);
  descriptor_ = 0;
}

}  // namespace sonde::runtime
