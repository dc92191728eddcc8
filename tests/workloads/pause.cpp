// Measures, from inside a program, how long each sample stops it. Works under any profiler.
//
//   g++ -O2 -g pause.cpp -o pause && PROFILER-AT-5000-HZ ./pause [DEPTH [SECONDS]]
//
// It spins on the time-stamp counter below DEPTH distinct frames and treats every jump of more
// than 2 us as one interruption. Sample well above the kernel's tick rate, so that the median
// interruption is a sample. With --empty-handler HZ it interrupts itself with a handler that
// does nothing: that pause is the floor for any signal-based profiler on this machine.
// --empty-task-clock HZ does the same with perf's task clock in place of a monotonic timer.
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <vector>

namespace {

constexpr int max_depth = 256;
std::vector<double> pauses_us;
double ticks_per_us = 0;

unsigned long long time_stamp() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  unsigned long long count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#endif
}

void calibrate() {
  using clock = std::chrono::steady_clock;
  const auto start = clock::now();
  const auto first = time_stamp();
  while (clock::now() - start < std::chrono::milliseconds(20)) {
  }
  ticks_per_us =
      (time_stamp() - first) / std::chrono::duration<double, std::micro>(clock::now() - start).count();
}

[[gnu::noinline]] void spin(double seconds) {
  const auto threshold = static_cast<unsigned long long>(2 * ticks_per_us);
  auto before = time_stamp();
  const auto end = before + static_cast<unsigned long long>(seconds * 1e6 * ticks_per_us);
  while (before < end) {
    const auto now = time_stamp();
    if (now - before > threshold) pauses_us.push_back((now - before) / ticks_per_us);
    before = now;
  }
}

template <int Level>
[[gnu::noinline]] void descend(int depth, double seconds) {
  if constexpr (Level < max_depth) {
    Level < depth ? descend<Level + 1>(depth, seconds) : spin(seconds);
  } else {
    spin(seconds);
  }
  asm volatile("");  // keeps the call from becoming a jump
}

void interrupt_self(long hz) {
  signal(SIGRTMIN, [](int) {});
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMIN;
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const itimerspec period{{0, 1'000'000'000 / hz}, {0, 1'000'000'000 / hz}};
  timer_settime(timer, 0, &period, nullptr);
}

void interrupt_self_by_task_clock(long hz) {
  signal(SIGURG, [](int) {});
  perf_event_attr clock{.type = PERF_TYPE_SOFTWARE, .size = sizeof clock, .config = PERF_COUNT_SW_TASK_CLOCK};
  clock.sample_period = 1'000'000'000 / hz;
  clock.exclude_kernel = clock.exclude_hv = 1;
  const auto event = static_cast<int>(syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0));
  const f_owner_ex owner{F_OWNER_TID, getpid()};
  if (fcntl(event, F_SETOWN_EX, &owner) != 0 || fcntl(event, F_SETSIG, SIGURG) != 0 ||
      fcntl(event, F_SETFL, O_ASYNC) != 0)
    std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 && std::strncmp(argv[1], "--empty-", 8) == 0) {
    (std::strcmp(argv[1], "--empty-handler") == 0 ? interrupt_self
                                                  : interrupt_self_by_task_clock)(std::atol(argv[2]));
    argc -= 2, argv += 2;
  }
  const int depth = argc > 1 ? std::atoi(argv[1]) : 32;
  const double seconds = argc > 2 ? std::atof(argv[2]) : 1;
  pauses_us.assign(1 << 20, 0);  // touched now, so that no page fault counts as a pause
  pauses_us.clear();
  calibrate();
  descend<1>(depth, seconds);
  std::sort(pauses_us.begin(), pauses_us.end());
  const double median = pauses_us.empty() ? 0 : pauses_us[pauses_us.size() / 2];
  std::printf("pauses_per_s %.0f median_us %.2f\n", pauses_us.size() / seconds, median);
}
