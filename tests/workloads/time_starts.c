/* time_starts COUNT COMMAND...: prints the median time in microseconds from starting the command to its end.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

extern char** environ;

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static int compare(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

int main(int argc, char** argv) {
  enum { most = 1000 };
  static double times[most];
  const int count = argc > 2 ? atoi(argv[1]) : 0;
  if (count < 1 || count > most) return 2;
  for (int i = 0; i < count; ++i) {
    pid_t child = 0;
    int status = 0;
    const double start = microseconds();
    if (posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) != 0 || waitpid(child, &status, 0) < 0 ||
        status != 0)
      return 1;
    times[i] = microseconds() - start;
  }
  qsort(times, count, sizeof *times, compare);
  printf("%.1f\n", times[count / 2]);
  return 0;
}
