// Loop nests of known shape. A comment `@name` gives its line a name, by which the tests state what they
// expect.
// clang-format off
#include <stdlib.h>

#define SEPARATE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

// Defined in opaque.c, so that the compiler has to keep each call where it is.
void work(int value);
int more(int value);
__attribute__((cold)) void rarely(int value);
__attribute__((noreturn)) void fail(int value);

SEPARATE void triple(int n, int m, int p) {
  for (int i = 0; i < n; ++i) {  // @triple_i
    work(i);  // @triple_before
    for (int j = 0; j < m; ++j) {  // @triple_j
      for (int k = 0; k < p; ++k) {  // @triple_k
        work(i + j + k);  // @triple_body
      }
    }
    for (int j = 0; j < p; ++j) {  // @triple_sibling
      work(i - j);  // @triple_after
    }
  }
}

INLINED void leaf(int value) {
  work(value);  // @leaf_body
  work(value + 1);
}

INLINED void row(int n, int offset) {
  for (int j = 0; j < n; ++j) {  // @row_j
    leaf(j + offset);  // @row_call
  }
}

SEPARATE void inlined_nest(int n, int m) {
  for (int i = 0; i < n; ++i) {  // @inlined_i
    work(i);
    row(m, i);  // @inlined_call
  }
}

SEPARATE void vectorised(int rows, long n, float* restrict y, const float* restrict x) {
  for (int r = 0; r < rows; ++r) {  // @vector_r
    work(r);
    for (long i = 0; i < n; ++i) {  // @vector_i
      y[i] += 3.0F * x[i];  // @vector_body
    }
  }
}

SEPARATE void unrolled(int n) {
#pragma GCC unroll 4
  for (int i = 0; i < n; ++i) {  // @unrolled_i
    work(i);  // @unrolled_body
  }
}

SEPARATE void switched(int n, const unsigned char* codes) {
  for (int i = 0; i < n; ++i) {  // @switch_i
    switch (codes[i]) {
      case 0: work(more(i)); break;  // @switch_first
      case 1: more(i + 7); break;
      case 2:
        for (int j = 0; j < n; ++j) {  // @switch_j
          work(i ^ j);  // @switch_inner
        }
        break;
      case 3: more(more(3)); break;
      case 4: work(4); more(i); break;
      case 5: more(5); work(i * i); break;  // @switch_last
      default: break;
    }
  }
}

// Every case returns, so the jump table makes no loop, whatever order the cases are laid out in.
SEPARATE int dispatch(int code, int value) {
  switch (code) {
    case 0: work(value); break;
    case 1: value = more(value); break;
    case 2: value += more(2); break;
    case 3: value *= more(3); break;
    case 4: value -= more(4); break;
    case 5: value ^= more(5); break;
    default: break;
  }
  return more(value) + 1;
}

SEPARATE void threaded(const unsigned char* codes) {
  static const void* const labels[] = {&&add, &&multiply, &&stop};
  goto *labels[*codes++];
add:
  work(1);  // @threaded_add
  goto *labels[*codes++];
multiply:
  more(2);  // @threaded_multiply
  goto *labels[*codes++];
stop:
  work(3);  // @threaded_stop
}

SEPARATE void irreducible(int start) {
  if (more(start)) goto second;
first:
  work(1);  // @irreducible_first
  work(more(11));
  work(more(12));
  if (!more(1)) return;
second:
  work(2);  // @irreducible_second
  work(more(21));
  work(more(22));
  if (more(2)) goto first;
}

SEPARATE void with_cold_part(int n) {
  for (int i = 0; i < n; ++i) {  // @cold_i
    if (more(i) == 42) {
      rarely(i);  // @cold_body
      work(i * 3);
    }
    work(i);
  }
}

// The rare path is laid out last and jumps back.
SEPARATE int backward_jump(int value) {
  if (__builtin_expect(more(value) == 42, 0)) value = more(value * 3);
  work(value);
  return more(value) + 1;
}

SEPARATE static void give_up(int value) {
  work(value);
  exit(value);
}

// Falling through any of the calls that never return would close a cycle.
#define CHECK(value, ending) if (__builtin_expect(more(value) == 1, 0)) { if (more(9)) { ending; } work(value); }
SEPARATE int never_returning(int value) {
  CHECK(value, abort())
  CHECK(value + 1, give_up(value))
  CHECK(value + 2, fail(value))
  CHECK(value + 3, exit(3))
  return more(value) + 1;
}

SEPARATE void do_while_and_break(int n) {
  do {  // @do_loop
    work(n);  // @do_body
    while (more(n)) {  // @while_test
      work(n + 1);  // @while_body
      if (more(n + 2)) break;
    }
  } while (more(--n));
}

SEPARATE static void cloned(int n, int factor) {
  for (int i = 0; i < n; ++i) {  // @cloned_i
    work(i * factor);  // @cloned_body
  }
}

SEPARATE void parallel(int n, int m) {
#pragma omp parallel
  {
    for (int i = 0; i < n; ++i) {  // @parallel_i
      work(i + m);  // @parallel_body
    }
  }
}

// GCC gives the control of these loops no line.
SEPARATE void shared_out(int n, int m, float* y) {
#pragma omp parallel
  {
#pragma omp for
    for (int k = 0; k < n; ++k) {  // @static_k
#pragma omp simd
      for (int j = 0; j < m; ++j) {  // @static_j
        y[(long)k * m + j] *= 3.0F;  // @static_body
      }
    }
#pragma omp for schedule(dynamic, 100)  // @dynamic_chunks
    for (int k = 0; k < n; ++k) {  // @dynamic_k
      for (int j = 0; j < m; ++j) {  // @dynamic_j
        work(k + j);  // @dynamic_body
      }
    }
  }
}

int main(int count, char** arguments) {
  const unsigned char* codes = (const unsigned char*)arguments[0];
  triple(count, more(1), more(2));
  inlined_nest(count, more(3));
  vectorised(count, more(4), (float*)arguments[1], (const float*)arguments[2]);
  unrolled(count);
  switched(count, codes);
  threaded(codes);
  irreducible(count);
  with_cold_part(count);
  do_while_and_break(count);
  cloned(count, 7);
  cloned(more(5), 7);
  parallel(count, more(6));
  shared_out(count, more(8), (float*)arguments[1]);
  return dispatch(count, more(7)) + backward_jump(count) + never_returning(count);
}
