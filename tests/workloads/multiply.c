// Multiplies matrices with whichever BLAS the loader finds.
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static int size = 203;
static double scale[2] = {1.1, 0};

__attribute__((noinline)) void multiply(void* blas, const char* name, void* a, void* b, void* c) {
  void (*gemm)(char*, char*, int*, int*, int*, void*, void*, int*, void*, int*, void*, void*, int*) = NULL;
  *(void**)&gemm = dlsym(blas, name);
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;) {
    gemm("N", "T", &size, &size, &size, scale, a, &size, b, &size, scale, c, &size);
  }
}

int main(void) {
  void* blas = dlopen("libblas.so.3", RTLD_NOW);
  const size_t count = (size_t)size * size;
  double(*matrices)[2] = calloc(3 * count, sizeof *matrices);
  const char* names[] = {"sgemm_", "dgemm_", "cgemm_", "zgemm_"};
  for (int i = 0; i < 4; ++i) multiply(blas, names[i], matrices, matrices + count, matrices + 2 * count);
  free(matrices);
  return 0;
}
