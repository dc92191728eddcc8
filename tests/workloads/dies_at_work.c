// Works for some seconds of wall time, prints its rank, CPU seconds and monotonic clock, and is killed.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) void work(void) {
  for (volatile int i = 0; i < 2000000; i = i + 1) continue;
}

int main(int count, char** words) {
  int rank = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double end = MPI_Wtime() + atof(words[1]);
  for (int goes_on = 1; goes_on; MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
    work();
    goes_on = MPI_Wtime() < end;
  }
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  printf("%d %f %ld\n", rank, (double)clock() / CLOCKS_PER_SEC, (long)now.tv_sec);
  fflush(stdout);
  // Spinning in a barrier would add to the CPU time that has been printed.
  MPI_Request all_printed;
  MPI_Ibarrier(MPI_COMM_WORLD, &all_printed);
  for (int done = 0; !done; usleep(5000)) MPI_Test(&all_printed, &done, MPI_STATUS_IGNORE);
  return raise(SIGKILL);
}
