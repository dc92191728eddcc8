/* A workload is a list of cases, of which its arguments choose some. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A function that keeps its own frame and name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
#define CASE(name) {#name, name}

struct named_case {
  const char* name;
  void (*run)(void);
};

static inline void fail(const char* condition, int line) {
  fprintf(stderr, "line %d: not %s\n", line, condition);
  exit(3);
}

static inline double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline)) void burn(double seconds) {
  volatile double sink = 0;
  for (const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
       seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int i = 0; i < 50000; ++i) sink = sink * 0.5 + i;
  }
}

/* `cases` ends with an empty one. */
static inline void run_cases(const struct named_case* cases, char** arguments) {
  for (++arguments; *arguments; ++arguments) {
    const struct named_case* next = cases;
    while (next->name && strcmp(next->name, *arguments) != 0) ++next;
    CHECK(next->name);
    next->run();
  }
}
