// Programs that change as they run. Each takes its name and then seconds, for which it goes on.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double cpu_seconds(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }

static inline __attribute__((always_inline)) void count_to(long end) {
  for (volatile long count = 0; count < end; ++count) {
  }
}

APART void prepare(double seconds) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) count_to(200000);
}
APART void relax(long work) { count_to(work); }
APART void exchange(long work) { count_to(work); }
APART void search(long work) { count_to(work); }
APART void rest(double seconds) { usleep((useconds_t)(seconds * 1e6)); }

APART char* remember(size_t bytes) {
  char* block = malloc(bytes);
  for (size_t at = 0; at < bytes; at += 4096) block[at] = 1;
  return block;
}

static void* rest_a_while(void* seconds) {
  rest(*(double*)seconds);
  return NULL;
}

// Set-up, a rest, and steps that write 32 MiB in all.
static void stages(double seconds) {
  static char bytes[1 << 20];
  pthread_t thread;
  double pause = seconds / 3;
  prepare(seconds / 3);
  pthread_create(&thread, NULL, rest_a_while, &pause);
  pthread_join(thread, NULL);
  const int file = open("/dev/null", O_WRONLY);
  for (int count = 0; count < 32; ++count) {
    if (write(file, bytes, sizeof bytes) < 0) abort();
  }
  for (const double end = cpu_seconds() + seconds / 3; cpu_seconds() < end;) {
    relax(300000);
    exchange(100000);
  }
}

int main(int count, char** words) {
  if (count != 3) return 2;
  const char* name = words[1];
  const double seconds = atof(words[2]);
  if (strcmp(name, "stages") == 0) return stages(seconds), 0;
  if (strcmp(name, "stuck") == 0) return prepare(seconds), remember(64 << 20), pause();
  const size_t block = 256 << 10, array_size = (size_t)1 << 30;
  char* array = strcmp(name, "fill") == 0 ? malloc(array_size) : NULL;
  prepare(seconds / 5);
  const double end = cpu_seconds() + seconds;
  for (long step = 0; cpu_seconds() < end; ++step) {
    relax(strcmp(name, "converge") == 0 ? 200000000 / (100 + step) : 600000);
    exchange(300000);
    search(strcmp(name, "slower") == 0 ? 50000 + 2000 * step : 150000);
    if (strcmp(name, "leak") == 0) remember(block);
    if (strcmp(name, "churn") == 0) free(remember(block * (size_t)(1 + step % 64)));
    if (array != NULL) memset(array + (size_t)step * block % array_size, 1, block);
  }
  free(array);
  return 0;
}
