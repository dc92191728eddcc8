// A library, or a program, that sleeps for 0.3 s before Sonde starts.
#include <time.h>

static void wait_at_start(void) {
  struct timespec left = {0, 300000000};
  while (nanosleep(&left, &left) != 0) continue;
}

#ifdef AS_PROGRAM
__attribute__((used, section(".preinit_array"))) static void (*at_start)(void) = wait_at_start;
int main(void) { return 0; }
#else
__attribute__((used, section(".init_array"))) static void (*at_start)(void) = wait_at_start;
#endif
