/* Measures 0.1 CPU seconds each in `wanted`, in the region "solve" and in "inner" within it. */
#include <sonde.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_HPCTOOLKIT
#include <hpctoolkit.h>
#define sonde_start hpctoolkit_sampling_start
#define sonde_stop hpctoolkit_sampling_stop
#define sonde_is_active hpctoolkit_sampling_is_active
#endif

static inline __attribute__((always_inline)) void burn(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
    for (int i = 0; i < 5000000; ++i) __asm__ volatile("");
  }
}

__attribute__((noinline)) void unwanted(void) {
  burn();
  usleep(100000);
  __asm__ volatile("");
}

__attribute__((noinline)) void wanted(void) { burn(); }

int main(void) {
  printf("%d", sonde_is_active());
  unwanted();
  sonde_start();
  printf("%d", sonde_is_active());
  wanted();
  sonde_region_begin("solve");
  wanted();
  sonde_region_begin("inner");
  wanted();
  sonde_region_end();
  sonde_region_end();
  sonde_region_end(); /* one too many does no harm */
  sonde_stop();
  unwanted();
  printf("%d\n", sonde_is_active());
  return 0;
}
