/* Ranks in a ring make three MPI calls after about 30 µs of work, for ever. Rank 0 prints
 * a line for each 6,000 calls. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int rank = 0, size = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  unsigned long value = 3, received = 0;
  for (long step = 0;; ++step) {
    if (rank == 0 && step % 2000 == 0) printf("Step %ld\n", step);
    for (int i = 0; i < 36000; ++i) {
      value *= value;
      __asm__ volatile("" : "+r"(value));
    }
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_UNSIGNED_LONG, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&value, 1, MPI_UNSIGNED_LONG, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}
