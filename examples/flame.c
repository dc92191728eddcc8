/* Heat spreading through a plate, with a reaction wherever it is hot enough. Ranks own bands of rows.
 *
 *   mpicc -O2 -g flame.c -o flame -lm && sonde profile -n 2 ./flame [STEPS]
 *
 * The burner lies under the first rows, so equal bands are unequal work. docs/tutorial.md finds and fixes
 * that.
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* The cost of a row above the burner, where a cold row costs 1. */
#ifndef BURNER_ROW_COST
#define BURNER_ROW_COST 1
#endif

enum { rows = 1200, columns = 1200, burner_rows = 700, diffusion_sweeps = 4 };

static const double cold = 300, ignition = 900, burner = 1200;

typedef double Row[columns];

/* Rows 1 to `count` are the rank's own. Rows 0 and `count` + 1 are copies of its neighbours'. */
typedef struct {
  int first, count, previous_rank, next_rank;
  Row *temperature, *scratch;
} Band;

static double cost_before(int row) {
  const int above_burner = row < burner_rows ? row : burner_rows;
  return above_burner * (double)BURNER_ROW_COST + (row - above_burner);
}

static int first_row_of(int rank, int ranks) {
  int row = 0;
  while (row < rows && cost_before(row) < cost_before(rows) * rank / ranks) ++row;
  return row;
}

static Band make_band(int rank, int ranks) {
  Band band = {.first = first_row_of(rank, ranks)};
  band.count = first_row_of(rank + 1, ranks) - band.first;
  band.previous_rank = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  band.next_rank = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  band.temperature = malloc((band.count + 2) * sizeof(Row));
  band.scratch = malloc((band.count + 2) * sizeof(Row));
  for (int i = 0; i < band.count + 2; ++i) {
    const double start = band.first + i <= burner_rows ? burner : cold;
    for (int j = 0; j < columns; ++j) band.temperature[i][j] = band.scratch[i][j] = start;
  }
  return band;
}

static void exchange_edges(const Band* band) {
  Row* t = band->temperature;
  MPI_Sendrecv(t[1], columns, MPI_DOUBLE, band->previous_rank, 0, t[band->count + 1], columns, MPI_DOUBLE,
               band->next_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(t[band->count], columns, MPI_DOUBLE, band->next_rank, 0, t[0], columns, MPI_DOUBLE,
               band->previous_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void diffuse(Band* band) {
  Row *t = band->temperature, *next = band->scratch;
  for (int i = 1; i <= band->count; ++i) {
    for (int j = 1; j < columns - 1; ++j) {
      next[i][j] = 0.2 * (t[i][j] + t[i - 1][j] + t[i + 1][j] + t[i][j - 1] + t[i][j + 1]);
    }
  }
  band->temperature = next;
  band->scratch = t;
}

/* One implicit step of an Arrhenius reaction, by Newton's method. */
static inline double after_reaction(double before) {
  double after = before;
  for (int iteration = 0; iteration < 2; ++iteration) {
    const double heat = 40 * exp(-8000 / after);
    after -= (after - before - heat) / (1 - heat * 8000 / (after * after));
  }
  return after;
}

void react(const Band* band) {
  for (int i = 1; i <= band->count; ++i) {
    for (int j = 1; j < columns - 1; ++j) {
      if (band->temperature[i][j] > ignition)
        band->temperature[i][j] = after_reaction(band->temperature[i][j]);
    }
  }
}

static double mean_temperature(const Band* band) {
  double sum = 0;
  for (int i = 1; i <= band->count; ++i) {
    for (int j = 0; j < columns; ++j) sum += band->temperature[i][j];
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum / rows / columns;
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int steps = argc > 1 ? atoi(argv[1]) : 60;
  Band band = make_band(rank, ranks);
  for (int step = 0; step < steps; ++step) {
    for (int sweep = 0; sweep < diffusion_sweeps; ++sweep) {
      exchange_edges(&band);
      diffuse(&band);
    }
    react(&band);
  }
  const double mean = mean_temperature(&band);
  if (rank == 0) printf("mean temperature after %d steps: %.3f K\n", steps, mean);
  free(band.temperature);
  free(band.scratch);
  MPI_Finalize();
  return 0;
}
