// late_threads CASE spin|sleep planted|fixed STEPS MILLISECONDS: as late.c, for OpenMP's threads. `refine` is
// always the cause, and `smooth` is innocent. It prints the elapsed seconds.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Each compiler has its own omp.h, and the linter has none.
int omp_get_num_threads(void);
int omp_get_thread_num(void);
double omp_get_wtime(void);

#define PHASE(name)                                          \
  __attribute__((noinline)) static void name(double units) { \
    work(units);                                             \
    sink += __LINE__;                                        \
  }

static int steps, sleeps, fixed;
static double unit;
static _Thread_local volatile long sink;

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void work(double units) {
  const double seconds = units * unit;
  if (sleeps) nanosleep(&(struct timespec){(time_t)seconds, (long)((seconds - (time_t)seconds) * 1e9)}, NULL);
  for (const double end = cpu_seconds() + seconds; !sleeps && cpu_seconds() < end;) {
    for (int i = 0; i < 5000; ++i) ++sink;
  }
}

PHASE(smooth)
PHASE(refine)

// All threads have `base`, and one has `extra` too, which the fix shares out.
static double share(double base, double extra, int late) {
  const int size = omp_get_num_threads();
  return base + (fixed ? extra / size : omp_get_thread_num() == late % size ? extra : 0);
}

static void steady(void) {
  for (int step = 0; step < steps; ++step) {
#pragma omp parallel
    {
      refine(share(1, 3, 1));
      smooth(2);
    }
  }
}

// The totals of all threads are equal, and the others wait while the late one is in `smooth`.
static void moving(void) {
  for (int step = 0; step < steps; ++step) {
#pragma omp parallel
    {
      refine(share(0.5, 3, step));
      smooth(3);
    }
  }
}

static void barriers(void) {
#pragma omp parallel
  for (int step = 0; step < steps; ++step) {
    refine(share(0.5, 3, step));
    smooth(2);
#pragma omp barrier
    smooth(1);
#pragma omp barrier
  }
}

// Whichever thread takes the last piece is late.
static void dynamic(void) {
#pragma omp parallel
  for (int step = 0; step < steps; ++step) {
    const int pieces = fixed ? omp_get_num_threads() : 1;
    smooth(2);
#pragma omp for schedule(dynamic)
    for (int piece = 0; piece < pieces; ++piece) refine(3.0 / pieces);
  }
}

static void single(void) {
#pragma omp parallel
  for (int step = 0; step < steps; ++step) {
    if (fixed) refine(share(0, 3, 0));
#pragma omp single
    if (!fixed) refine(3);
    smooth(2);
  }
}

// The rest get no finding.
static void offset(void) {
#pragma omp parallel
  for (int step = 0; step < steps; ++step) {
    refine(omp_get_thread_num() % 2 ? 3 : 1);
    smooth(omp_get_thread_num() % 2 ? 1 : 3);
#pragma omp barrier
  }
}

static void balanced(void) {
#pragma omp parallel
  for (int step = 0; step < 100 * steps; ++step) {
    refine(0.02);
    smooth(0.02);
#pragma omp barrier
  }
}

#define CASE(name) {#name, name}
static const struct {
  const char* name;
  void (*run)(void);
} cases[] = {CASE(steady), CASE(moving), CASE(barriers), CASE(dynamic),
             CASE(single), CASE(offset), CASE(balanced)};

int main(int count, char** words) {
  void (*run)(void) = NULL;
  for (size_t i = 0; count == 6 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(cases[i].name, words[1]) == 0) run = cases[i].run;
  }
  if (run == NULL) return 2;
  sleeps = strcmp(words[2], "sleep") == 0;
  fixed = strcmp(words[3], "fixed") == 0;
  steps = atoi(words[4]);
  unit = atof(words[5]) / 1000;
  const double start = omp_get_wtime();
  run();
  printf("%f\n", omp_get_wtime() - start);
}
