// A balanced program, all of whose work takes 1.6 times as long on a host named slow-node.
#include <mpi.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

#define PHASE(name)                                                        \
  __attribute__((noinline)) static void name(double seconds) {             \
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) \
      for (int i = 0; i < 50000; ++i) sink += __LINE__;                    \
  }

PHASE(forces)
PHASE(neighbours)

int main(void) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  const double pace = strcmp(host, "slow-node") == 0 ? 1.6 : 1;
  MPI_Init(NULL, NULL);
  for (int step = 0; step < 50; ++step) {
    forces(0.007 * pace);
    neighbours(0.005 * pace);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
