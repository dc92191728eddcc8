// A library whose constructor computes for 0.1 s.
#include <time.h>

__attribute__((constructor)) static void start_slowly(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) continue;
}
