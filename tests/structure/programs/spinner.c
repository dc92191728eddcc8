// Spends its time in known places. -DSPIN=name renames the first, as an edit between two builds might.
// clang-format off
#include <stdlib.h>
#include <time.h>

#ifndef SPIN
#define SPIN measured
#endif

static volatile double sink;

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

__attribute__((noinline)) void SPIN(void) {
  for (int i = 0; i < 100000; ++i) {  // @spin_loop
    sink = sink * 0.5 + i;
  }
}

__attribute__((noinline)) void read_the_time(void) {
  struct timespec now;
  for (int i = 0; i < 10000; ++i) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

// The callee is so short that the stub takes a fair share.
__attribute__((noinline)) void call_through_stub(void) {
  for (long i = 0; i < 100000; ++i) sink = (double)labs(i);
}

int main(int count, char** arguments) {
  (void)arguments;
  while (cpu_seconds() < 0.05) SPIN();
  while (count > 1 && cpu_seconds() < 0.15) read_the_time();
  while (count > 1 && cpu_seconds() < 0.45) call_through_stub();
  return 0;
}
