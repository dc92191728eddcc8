double calledBack(long steps);  // in Go

__attribute__((noinline)) double work(long steps) {
  volatile double sum = 0;
  for (long i = 0; i < steps; ++i) sum = sum * .5 + (double)i;
  return sum;
}

__attribute__((noinline)) double work_by_callback(long steps) { return calledBack(steps) + 1; }
