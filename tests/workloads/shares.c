/* An MPI program whose profile is known in advance.
 *
 *   mpicc -O2 -g shares.c -o shares && mpirun -n 2 PROFILER ./shares
 *
 * CPU seconds on every rank: heavy 0.50, medium 0.30 (in a loop nest, through the inlined
 * function `step`), light 0.20. On rank r, skewed takes 0.25 * (r + 1). Rank 0 then sends
 * rank 1 ten messages of 8000 bytes.
 */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static volatile double sink;

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline)) void step(int i) { sink = sink * 0.5 + i; }

// NOLINTBEGIN(bugprone-macro-parentheses): it is a statement
#define BURN(seconds)                                                \
  for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
    for (int i = 0; i < 100000; ++i) sink = sink * 0.5 + i
// NOLINTEND(bugprone-macro-parentheses)

__attribute__((noipa)) void heavy(void) { BURN(0.5); }
__attribute__((noipa)) void light(void) { BURN(0.2); }
__attribute__((noipa)) void skewed(int rank) { BURN(0.25 * (rank + 1)); }

__attribute__((noipa)) void medium(void) {
  const double end = cpu_seconds() + 0.3;
  while (cpu_seconds() < end) {
    for (int i = 0; i < 100000; ++i) {
      step(i);
    }
  }
}

int main(int argc, char** argv) {
  static double message[1000];
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  heavy();
  medium();
  light();
  skewed(rank);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < 10 && size > 1; ++i) {
    if (rank == 0) MPI_Send(message, 1000, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(message, 1000, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank == 0) puts("done");
  MPI_Finalize();
  return 0;
}
