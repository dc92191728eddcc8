// Three threads wait for the main one in three ways, each for a tenth of a second of its own CPU time.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#if defined(__x86_64__)
#define PAUSE() __builtin_ia32_pause()
#else
#define PAUSE() __asm__ volatile("yield")
#endif

static atomic_int done;
static volatile double sink;

static void* assemble(void* unused) {
  while (!atomic_load(&done)) PAUSE();
  return unused;
}

static void* factor(void* unused) {
  while (!atomic_load(&done)) {
  }
  return unused;
}

static void* solve(void* unused) {
  while (!atomic_load(&done)) sched_yield();
  return unused;
}

static double seconds_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// It reads the flag too, but it works.
__attribute__((noinline)) static void wait_for_event(void) {
  for (int turn = 0; turn < 1000000 && !atomic_load(&done); ++turn) sink = sink + turn;
}

int main(void) {
  void* (*const waiters[])(void*) = {assemble, factor, solve};
  for (int number = 0; number < 3; ++number) {
    pthread_t thread;
    clockid_t clock;
    atomic_store(&done, 0);
    pthread_create(&thread, NULL, waiters[number], NULL);
    pthread_getcpuclockid(thread, &clock);
    // On a busy machine, a thread that yields gets next to nothing.
    const double start = seconds_of(CLOCK_MONOTONIC);
    while (seconds_of(clock) < 0.1 && (waiters[number] != solve || seconds_of(CLOCK_MONOTONIC) < start + 1))
      nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    atomic_store(&done, 1);
    pthread_join(thread, NULL);
  }
  atomic_store(&done, 0);
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < 0.1) wait_for_event();
}
