/* Every rank works for 0.2 CPU seconds. Then rank 1 aborts the job, if there is a rank 1. */
#include <mpi.h>
#include <time.h>

__attribute__((noinline)) void work(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
    for (int i = 0; i < 10000000; ++i) __asm__ volatile("");
  }
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  work();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 3);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
