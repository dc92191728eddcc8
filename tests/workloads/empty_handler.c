/* Preloaded, it has the task clock signal the main thread 200 times a second, and does nothing else. No
 * profiler that samples in the process on this clock can cost less. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void handle(int number) { (void)number; }

__attribute__((constructor)) static void start(void) {
  const struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof clock,
                                        .config = PERF_COUNT_SW_TASK_CLOCK,
                                        .sample_period = 5000000,
                                        .exclude_kernel = 1};
  const struct f_owner_ex owner = {F_OWNER_TID, getpid()};
  signal(SIGURG, handle);
  const int event = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (event < 0 || fcntl(event, F_SETOWN_EX, &owner) != 0 || fcntl(event, F_SETSIG, SIGURG) != 0 ||
      fcntl(event, F_SETFL, O_ASYNC) != 0)
    abort();
}
