// Spends its time in known places. -DSPIN=name renames the first, as an edit between two builds might.
// clang-format off
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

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

static void end(int signal) { _exit(signal == SIGVTALRM ? 0 : 1); }

// A stub is one jump, in which some processors never stop. So this one is made to jump to itself, until a
// timer ends the program.
__attribute__((noinline)) void call_through_stub(void) {
  unsigned char* stub = NULL;
  __asm__("lea labs@PLT(%%rip), %0" : "=r"(stub));
  unsigned char* jump = stub;
  while (jump[0] != 0xff || jump[1] != 0x25) ++jump;
  int32_t distance = 0;
  memcpy(&distance, jump + 2, sizeof distance);
  unsigned char* target = jump + 6 + distance;
  mprotect(target - (uintptr_t)target % 4096, 4096, PROT_READ | PROT_WRITE);
  memcpy(target, (const void*)&stub, sizeof stub);

  const struct itimerval soon = {{0, 0}, {0, 50000}};
  signal(SIGVTALRM, end);
  setitimer(ITIMER_VIRTUAL, &soon, NULL);
  sink = (double)labs(distance);
}

int main(int count, char** arguments) {
  (void)arguments;
  while (cpu_seconds() < 0.05) SPIN();
  while (count > 1 && cpu_seconds() < 0.15) read_the_time();
  if (count > 1) call_through_stub();
  return 0;
}
