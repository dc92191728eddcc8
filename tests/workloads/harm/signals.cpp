#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <thread>
#include <vector>

#include "cases.hpp"

namespace {

volatile std::sig_atomic_t received = 0;
sigjmp_buf recovery;

// The least that the kernel accepts.
#if defined(__x86_64__)
constexpr std::size_t tiniest_stack = 2048;
#else
constexpr std::size_t tiniest_stack = 5120;
#endif

void count_signal(int /*signal*/) { received = received + 1; }

void handle(int signal, void (*handler)(int), int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigfillset(&action.sa_mask);
  CHECK(sigaction(signal, &action, nullptr) == 0);
}

std::vector<char> set_alternate_stack(std::size_t size) {
  std::vector<char> memory(size);
  const stack_t wanted{memory.data(), 0, size};
  stack_t seen{};
  CHECK(sigaltstack(&wanted, &seen) == 0 && seen.ss_flags == SS_DISABLE);
  CHECK(sigaltstack(nullptr, &seen) == 0 && seen.ss_sp == memory.data() && seen.ss_size == size);
  return memory;
}

void drop_alternate_stack() {
  const stack_t none{nullptr, SS_DISABLE, 0};
  CHECK(sigaltstack(&none, nullptr) == 0);
}

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

void burn_in_handler(int /*signal*/) { burn(); }

[[gnu::noinline]] void overflow(volatile char* previous) {
  volatile char frame[1024];
  frame[0] = previous[0];
  if (received == 0) overflow(frame);
}

}  // namespace

CASE(uses_sigprof) {
  handle(SIGPROF, count_signal, SA_RESTART);
  const itimerval often{{0, 1000}, {0, 1000}};
  setitimer(ITIMER_PROF, &often, nullptr);
  burn();
  while (received == 0) {
  }
}

CASE(uses_sigurg) {
  CHECK(signal(SIGURG, count_signal) == SIG_DFL);
  burn();
  CHECK(received == 0 && raise(SIGURG) == 0 && received == 1);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGURG);
  CHECK(sigprocmask(SIG_BLOCK, &set, nullptr) == 0 && raise(SIGURG) == 0 && received == 1);
  CHECK(sigprocmask(SIG_UNBLOCK, &set, nullptr) == 0 && received == 2);
  CHECK(signal(SIGURG, SIG_IGN) == count_signal);
}

CASE(uses_sigurg_by_sigset) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  CHECK(sigset(SIGURG, count_signal) == SIG_DFL);
  burn();
  CHECK(received == 0 && sigset(SIGURG, SIG_HOLD) == count_signal && raise(SIGURG) == 0 && received == 0);
  CHECK(sigset(SIGURG, count_signal) == SIG_HOLD && received == 1 && !is_blocked(SIGURG));
#pragma GCC diagnostic pop
}

CASE(raises_blocked_sigurg_often) {
  handle(SIGURG, count_signal, 0);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGURG);
  for (int sent = 1; sent <= 200'000; ++sent) {
    CHECK(sigprocmask(SIG_BLOCK, &set, nullptr) == 0 && raise(SIGURG) == 0);
    CHECK(sigprocmask(SIG_UNBLOCK, &set, nullptr) == 0 && received == sent);
  }
}

// Prints the CPU seconds of the calls. At the end of each, this signal comes before the tick's.
CASE(gets_signals_in_long_calls) {
  constexpr std::size_t size = 256 << 20;
  handle(SIGUSR1, count_signal, 0);
  sigevent event{.sigev_signo = SIGUSR1, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = getpid();
  timer_t timer{};
  const itimerspec often{{0, 5'000'000}, {0, 5'000'000}};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &often, nullptr) == 0);
  CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
  void* block = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  burn();
  const double start = cpu_seconds();
  while (cpu_seconds() < start + 2 * burn_seconds())
    CHECK(mmap(block, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) ==
          block);
  std::printf("%f\n", cpu_seconds() - start);
}

CASE(uses_sigsegv) {
  static auto* page =
      static_cast<volatile char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  handle(SIGSEGV, [](int) { siglongjmp(recovery, 1); }, 0);
  while (received < 2000) {
    if (sigsetjmp(recovery, 1) == 0) *page = 1;
    count_signal(0);
  }
  burn();
}

CASE(overflows_its_stack) {
  const std::vector<char> stack = set_alternate_stack(64 << 10);
  handle(SIGSEGV, [](int) { siglongjmp(recovery, 1); }, SA_ONSTACK);
  volatile char first = 0;
  if (sigsetjmp(recovery, 1) == 0) overflow(&first);
  drop_alternate_stack();
  burn();
}

CASE(resets_all_signals) {
  for (int number = 1; number < NSIG; ++number) signal(number, number % 2 == 0 ? SIG_DFL : SIG_IGN);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  burn();
}

CASE(blocks_all_signals) {
  sigset_t all;
  sigfillset(&all);
  CHECK(!is_blocked(SIGURG) && sigprocmask(SIG_SETMASK, &all, nullptr) == 0 && is_blocked(SIGURG));
  std::thread([] {
    CHECK(is_blocked(SIGURG));
    burn();
  }).join();
  sigset_t pending{};  // The kernel fills 64 bits, and glibc 2.28 looks at all.
  CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending) != 0);
}

CASE(works_in_a_handler) {
  handle(SIGUSR1, burn_in_handler, 0);
  raise(SIGUSR1);
}

CASE(works_on_an_alternate_stack) {
  static const std::vector<char> stack = set_alternate_stack(64 << 10);
  const auto handler = [](int signal) {
    const auto* here = static_cast<const char*>(__builtin_frame_address(0));
    CHECK(here > stack.data() && here < stack.data() + stack.size());
    burn_in_handler(signal);
  };
  handle(SIGUSR1, handler, SA_ONSTACK);
  raise(SIGUSR1);
  drop_alternate_stack();
}

CASE(has_a_tiny_alternate_stack) {
  const std::vector<char> stack = set_alternate_stack(tiniest_stack);
  burn();
  drop_alternate_stack();
}

CASE(unblocks_sigurg_by_a_jump) {
  handle(SIGURG, count_signal, 0);
  sigset_t all;
  sigfillset(&all);
  if (sigsetjmp(recovery, 1) == 0) {
    CHECK(sigprocmask(SIG_BLOCK, &all, nullptr) == 0 && raise(SIGURG) == 0 && received == 0);
    siglongjmp(recovery, 1);
  }
  CHECK(received == 1 && !is_blocked(SIGURG) && raise(SIGURG) == 0 && received == 2);
  burn();
}

CASE(unblocks_sigurg_by_returning) {
  handle(SIGURG, count_signal, 0);
  handle(SIGUSR1, [](int) { CHECK(is_blocked(SIGURG) && raise(SIGURG) == 0 && received == 0); }, 0);
  CHECK(raise(SIGUSR1) == 0 && received == 1);
  burn();
}

CASE(awaits_sigurg) {
  handle(SIGURG, count_signal, 0);
  sigset_t set;
  sigset_t before;
  sigemptyset(&set);
  sigaddset(&set, SIGURG);
  int taken = 0;
  CHECK(sigprocmask(SIG_BLOCK, &set, &before) == 0 && kill(getpid(), SIGURG) == 0);
  CHECK(sigwait(&set, &taken) == 0 && taken == SIGURG && received == 0);
  CHECK(kill(getpid(), SIGURG) == 0);
  while (received == 0) sigsuspend(&before);
  CHECK(received == 1 && sigprocmask(SIG_SETMASK, &before, nullptr) == 0);
  burn();
}

CASE(blocks_each_signal_in_turn) {
  for (int number = 1; number < 32; ++number) {
    if (number == SIGKILL || number == SIGSTOP) continue;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    handle(number, count_signal, 0);
    received = 0;
    CHECK(sigprocmask(SIG_BLOCK, &one, nullptr) == 0 && raise(number) == 0 && received == 0);
    for (const int other : {SIGURG, SIGSTKFLT}) CHECK(is_blocked(other) == (other == number));
    CHECK(sigprocmask(SIG_UNBLOCK, &one, nullptr) == 0 && received == 1 && !is_blocked(number));
  }
  burn();
}
