// kernels NAME SECONDS: repeats one kernel for that much CPU time, and prints the seconds and the rounds that
// it took. tests/e2e/planted_code.py builds it with the flags that make or mend each fault.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) void

enum { SMALL = 1024, REPEATS = 500, SIDE = 3000, LARGE = SIDE * SIDE, BLOCK = 1000, ORDER = 200 };

double x[SMALL], y[SMALL], result;
double *a, *b;
int* places;

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*);

KERNEL polynomial(double* restrict out, const double* restrict in, int n) {
  for (int i = 0; i < n; ++i) out[i] = ((0.3 * in[i] + 0.2) * in[i] + 0.1) * in[i] + 0.5 * out[i];
}

KERNEL dot(double* left, const double* right, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += left[i] * right[i];
  result += sum;
}

KERNEL smooth(double* restrict out, const double* restrict in, int n) {
  for (int i = 1; i < n - 1; ++i) out[i] = 0.25 * in[i - 1] + 0.5 * in[i] + 0.25 * in[i + 1];
}

// Each element needs the one before, so nothing is wrong with it.
KERNEL filter(double* out, const double* in, int n) {
  for (int i = 1; i < n; ++i) out[i] = 0.5 * out[i - 1] + in[i];
}

KERNEL exponentials(double* restrict out, const double* restrict in, int n) {
  for (int i = 0; i < n; ++i) out[i] = exp(-in[i]);
}

KERNEL decay(double* out, const double* in, int n) {
  double level = in[0] * 1e-300;
  for (int i = 0; i < n; ++i) out[i] = level = 0.6 * level;
}

KERNEL by_columns(void) {
  double sum = 0;
  for (int column = 0; column < SIDE; ++column)
    for (int row = 0; row < SIDE; ++row) sum += a[row * SIDE + column];
  result += sum;
}

KERNEL by_rows(void) {
  double sum = 0;
  for (int row = 0; row < SIDE; ++row)
    for (int column = 0; column < SIDE; ++column) sum += a[row * SIDE + column];
  result += sum;
}

KERNEL follow(void) {
  static int place;
  int at = place;
  for (int step = 0; step < LARGE / 64; ++step) at = places[at];
  place = at;
}

KERNEL gather(void) {
  double sum = 0;
  for (int i = 0; i < LARGE; ++i) sum += a[places[i]];
  result += sum;
}

KERNEL walk(void) {
  int last = 0;
  for (int step = 0; step < LARGE / 64; ++step) last ^= places[step];
  result += last;
}

KERNEL add_up(void) {
  double sum = 0;
  for (int i = 0; i < LARGE; ++i) sum += a[i];
  result += sum;
}

KERNEL relax(double* restrict out, const double* restrict in, int n) {
  for (int i = 0; i < n; ++i) out[i] = 0.5 * out[i] + in[i];
}

KERNEL sweep(void) {
  for (int pass = 0; pass < 16; ++pass) relax(a, b, LARGE);
}

KERNEL sweep_blocks(void) {
  for (int first = 0; first < LARGE; first += BLOCK)
    for (int pass = 0; pass < 16; ++pass) relax(a + first, b + first, BLOCK);
}

KERNEL multiply(void) {
#ifdef WITH_BLAS
  const int n = ORDER;
  const double one = 1, zero = 0;
  dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, b, &n);
#endif
  ++result;
}

static const struct {
  const char* name;
  void (*on_small)(double*, const double*, int);
  void (*on_large)(void);
  int size;
  int jump;  // from each place to the next; it shares no factor with LARGE
} kernels[] = {
    {"polynomial", polynomial},
    {"dot", dot},
    {"smooth", smooth},
    {"filter", filter},
    {"exponentials", exponentials},
    {"decay", decay},
    {"by_columns", NULL, by_columns, LARGE},
    {"by_rows", NULL, by_rows, LARGE},
    {"follow", NULL, follow, LARGE, 3456791},
    {"walk", NULL, walk, LARGE},
    {"gather", NULL, gather, LARGE, 3456791},
    {"add_up", NULL, add_up, LARGE},
    {"sweep", NULL, sweep, LARGE},
    {"sweep_blocks", NULL, sweep_blocks, LARGE},
    {"multiply", NULL, multiply, ORDER* ORDER},
};

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(int count, char** words) {
  const int known = sizeof kernels / sizeof *kernels;
  int chosen = 0;
  while (count == 3 && chosen < known && strcmp(kernels[chosen].name, words[1]) != 0) ++chosen;
  if (count != 3 || chosen == known) return 2;
  const long size = kernels[chosen].size, jump = kernels[chosen].jump;
  for (int i = 0; i < SMALL; ++i) x[i] = y[i] = 1 + (double)i / SMALL;
  a = calloc(size + 1, sizeof *a);
  b = calloc(size + 1, sizeof *b);
  places = calloc(size + 1, sizeof *places);
  for (long i = 0; i < size; ++i) a[i] = b[i] = 1;
  // A linear congruence with the full period, which no prefetcher foresees.
  for (long i = 0; jump != 0 && i < size; ++i) places[i] = (int)((i * 1234561 + jump) % size);

  const double start = cpu_seconds();
  long rounds = 0;
  for (; cpu_seconds() - start < atof(words[2]); ++rounds) {
    if (kernels[chosen].on_large != NULL) kernels[chosen].on_large();
    for (int turn = 0; kernels[chosen].on_small != NULL && turn < REPEATS; ++turn)
      kernels[chosen].on_small(y, x, SMALL);
  }
  printf("%g %ld\n", cpu_seconds() - start, rounds);
}
