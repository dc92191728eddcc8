// OpenMP waits that runtimes do not announce, and threads that are late. The argument names a case.
#include <string.h>
#include <time.h>
#include <unistd.h>

// Each compiler has its own omp.h, and the linter has none.
int omp_get_thread_num(void);

static double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void work(double seconds) {
  for (const double end = thread_seconds() + seconds; thread_seconds() < end;) {
    for (volatile int i = 0; i < 100000; ++i) continue;
  }
}

static void take_turns(void) {
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
  for (int i = 0; i < 6; ++i) {
#pragma omp ordered depend(sink : i - 1)
    work(0.05);
#pragma omp ordered depend(source)
  }
}

static void await_dependence(void) {
  _Atomic int has_begun = 0;
  int result = 0;
#pragma omp parallel num_threads(2)
#pragma omp master
  {
#pragma omp task depend(out : result)
    has_begun = 1, work(0.3);
    while (!has_begun) usleep(1000);
#pragma omp taskwait depend(in : result)
  }
}

static void rest_after_target(void) {
#pragma omp target nowait
  work(0.01);
#pragma omp taskwait
  work(0.3);
}

static volatile int sink;

__attribute__((noinline)) static void early_work(void) { work(0.02), sink = 1; }
__attribute__((noinline)) static void late_work(void) { work(0.03), sink = 2; }

// The late thread begins only when the other is about to arrive.
static void work_in_turn(int round) {
  static _Atomic int finished = -1;
  if (omp_get_thread_num() == round % 2) {
    early_work();
    finished = round;
    return;
  }
  while (finished < round) usleep(500);
  late_work();
}

// Each thread comes last once at each kind of barrier.
static void come_last_by_turns(void) {
  for (int first = 0; first < 6; first += 3) {
#pragma omp parallel num_threads(2)
    {
      work_in_turn(first);
#pragma omp barrier
      work_in_turn(first + 1);
#pragma omp for schedule(dynamic)
      for (int i = 0; i < 2; ++i) sink = i;
      work_in_turn(first + 2);
    }
  }
}

// Returns how many threads have gone on past the cancellation.
static int come_last_and_cancel(void) {
  _Atomic int gone_on = 0;
#pragma omp parallel num_threads(2)
  {
    for (int round = 0; round < 6; ++round) {
      work_in_turn(round);
#pragma omp barrier
    }
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
    ++gone_on;
  }
  return gone_on;
}

int main(int count, char** words) {
  (void)count;
  if (strcmp(words[1], "turns") == 0) take_turns();
  if (strcmp(words[1], "dependence") == 0) await_dependence();
  if (strcmp(words[1], "target") == 0) rest_after_target();
  if (strcmp(words[1], "last") == 0) come_last_by_turns();
  return strcmp(words[1], "cancels") == 0 ? come_last_and_cancel() : 0;
}
