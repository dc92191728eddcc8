/* asleep THREADS SECONDS: keeps that many threads blocked, and prints the share of a core that the process
 * uses meanwhile, once they have settled. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void* rest(void* unused) {
  pause();
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  pthread_t thread;
  for (int i = 0; i < atoi(argv[1]); ++i) {
    if (pthread_create(&thread, NULL, rest, NULL) != 0) return 1;
  }
  sleep(2);  // by then each has been found, and its profile written
  const clock_t start = clock();
  sleep(atoi(argv[2]));
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC / atoi(argv[2]));
}
