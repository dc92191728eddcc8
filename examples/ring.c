/* Ranks pass a number round a ring, and hang: each receives before it sends. See docs/hangs.md. */
#include <mpi.h>
#include <stdio.h>

int pass_on(int number, int rank, int ranks) {
  int received = 0;
  MPI_Recv(&received, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Send(&number, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
  return received;
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  printf("rank %d got %d\n", rank, pass_on(rank, rank, ranks));
  MPI_Finalize();
  return 0;
}
