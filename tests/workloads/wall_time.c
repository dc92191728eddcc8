// Programs whose wall time is known in advance. The first argument names the case.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static int pair[2], tube[2];

__attribute__((noinline)) static void compute(double seconds) {
  while (clock() < seconds * CLOCKS_PER_SEC) {
    for (volatile int i = 0; i < 20000; i++) {
    }
  }
}

__attribute__((noinline)) static int nap(void) { return usleep(600000) != 0; }

__attribute__((noinline)) static void* receiving(void* unused) {
  char byte;
  return recv(pair[0], &byte, 1, 0) == 0 ? unused : pair;
}

__attribute__((noinline)) static void* reading(void* unused) {
  char byte;
  return read(tube[0], &byte, 1) == 0 ? unused : tube;
}

static int nap_beside_sleepers(void) {
  pthread_t threads[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0 || pipe(tube) != 0) return 1;
  pthread_create(&threads[0], NULL, receiving, NULL);
  pthread_create(&threads[1], NULL, reading, NULL);
  const int failed = nap();
  close(pair[1]);
  close(tube[1]);
  return failed + pthread_join(threads[0], NULL) + pthread_join(threads[1], NULL);
}

int main(int count, char** words) {
  if (count == 2 && strcmp(words[1], "sleepers") == 0) return nap_beside_sleepers();
  if (count != 3 || strcmp(words[1], "compute") != 0) return 2;
  compute(strtod(words[2], NULL));
  return 0;
}
