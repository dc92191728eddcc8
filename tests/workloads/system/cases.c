// Programs that lose time to the system, each with its fix: cases CASE slow|fixed SIZE. A size of 20 takes
// about a second.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#ifdef WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define NOINLINE __attribute__((noinline))

extern char** environ;
static int fixed, size;
static volatile double total;
static char* volatile seen;

// Under a microsecond for each unit.
NOINLINE static double compute(long units) {
  double x = total;
  for (long i = 0; i < 300 * units; ++i) x = x * 0.5 + 1 / (double)(i | 1);
  return x;
}

static void on_two_threads(void* (*first)(void*), void* (*second)(void*)) {
  pthread_t other;
  pthread_create(&other, NULL, second, NULL);
  first(NULL);
  pthread_join(other, NULL);
}

NOINLINE static void team(void) {
  for (int step = 0; step < 5 * size; ++step) {
#pragma omp parallel num_threads(2)
    total = compute(10000);
  }
}

#ifdef WITH_MPI
NOINLINE static void ranks(void) {
  MPI_Init(NULL, NULL);
  for (int step = 0; step < 10 * size; ++step) {
    double part = compute(5000), sum = 0;
    MPI_Allreduce(&part, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
#endif

NOINLINE static void fill(double* field, long count) {
  for (long i = 0; i < count; ++i) field[i] = (double)i;
  seen = (char*)field;
}

// The remedy's variables are its fix.
NOINLINE static void temporaries(void) {
  enum { count = 5 << 20 };
  for (int step = 0; step < 4 * size; ++step) {
    double* field = malloc(count * sizeof *field);
    fill(field, count);
    free(field);
  }
}

// All of its faults are first touches.
NOINLINE static void growth(void) {
  enum { count = 1 << 20 };
  for (int step = 0; step < 6 * size; ++step) fill(malloc(count * sizeof(double)), count);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

NOINLINE static void update(void) {
  double part = fixed ? compute(25000) : 0;
  pthread_mutex_lock(&mutex);
  if (!fixed) part = compute(25000);
  total = part;
  pthread_mutex_unlock(&mutex);
}

static void* updating(void* unused) {
  for (int step = 0; step < 2 * size; ++step) update();
  return unused;
}

// It does nearly all of the waiting, and none of the holding.
NOINLINE static void* counting(void* unused) {
  for (int step = 0; step < 500 * size; ++step) {
    const double part = compute(100);
    pthread_mutex_lock(&mutex);
    total = part;
    pthread_mutex_unlock(&mutex);
  }
  return unused;
}

NOINLINE static void insert(void) {
  double part = fixed ? compute(25000) : 0;
#pragma omp critical
  {
    if (!fixed) part = compute(25000);
    total = part;
  }
}

NOINLINE static void tally(void) {
  const double part = compute(1000);
#pragma omp critical
  total = part;
}

// One thread does the holding, and the other the waiting.
NOINLINE static void sections(void) {
#pragma omp parallel sections num_threads(2)
  {
#pragma omp section
    for (int step = 0; step < 2 * size; ++step) insert();
#pragma omp section
    for (int step = 0; step < 50 * size; ++step) tally();
  }
}

NOINLINE static void scratch(void) {
  enum { blocks = 16 };
  char* kept[blocks] = {0};
  for (long step = 0; step < 100000L * size; ++step) {
    for (int i = 0; i < blocks; ++i) {
      if (kept[i] == NULL) kept[i] = malloc(2000 + 16 * i);
      seen = kept[i];
    }
    for (int i = 0; i < blocks && !fixed; ++i) {
      free(kept[i]);
      kept[i] = NULL;
    }
  }
}

static sem_t batches;

NOINLINE static void* load(void* unused) {
  volatile double decoded = 0;
  for (int batch = 0; batch < 10 * size; ++batch) {
    for (long byte = 0; byte < (fixed ? 100000 : 3000000); ++byte) decoded = decoded * 0.5 + 1;
    sem_post(&batches);
  }
  return unused;
}

NOINLINE static void* train(void* unused) {
  for (int batch = 0; batch < 10 * size; ++batch) {
    while (sem_wait(&batches) != 0) continue;
    total = compute(3000);
  }
  return unused;
}

NOINLINE static void convert(char* program) {
  for (int step = 0; step < size; ++step) {
    pid_t child = 0;
    posix_spawn(&child, program, NULL, NULL, (char*[]){program, "child", "slow", "1", NULL}, environ);
    if (!fixed) waitpid(child, NULL, 0);
    total = compute(50000);
    if (fixed) waitpid(child, NULL, 0);
  }
}

// It opens its plug-in anew for each call. This goes by the clock, since the finding needs 0.3 s.
NOINLINE static void plugins(void) {
  void* plugin = NULL;
  while (clock() < (clock_t)size * CLOCKS_PER_SEC / 8) {
    if (plugin == NULL) plugin = dlopen("libgfortran.so.5", RTLD_NOW);
    if (plugin == NULL) exit(1);
    total = compute(20);
    if (fixed) continue;
    dlclose(plugin);
    plugin = NULL;
  }
}

#ifdef WITH_OPENCL
static unsigned char binary[1 << 22];

static void save_binary(cl_program program) {
  size_t length = 0;
  unsigned char* place = binary;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL);
  FILE* file = fopen("kernel.bin", "wb");
  if (file == NULL || length > sizeof binary) exit(1);
  clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, &place, NULL);
  fwrite(binary, 1, length, file);
  fclose(file);
}

static cl_program load_binary(cl_context context, cl_device_id device) {
  const unsigned char* place = binary;
  FILE* file = fopen("kernel.bin", "rb");
  if (file == NULL) exit(1);
  const size_t length = fread(binary, 1, sizeof binary, file);
  fclose(file);
  return clCreateProgramWithBinary(context, 1, &device, &length, &place, NULL, NULL);
}

// It builds its kernel for each step. Once fixed, it loads the binary that a slow run has left.
NOINLINE static void kernels(void) {
  const char* source = "kernel void scale(global float* x) { x[get_global_id(0)] *= 2; }";
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  for (int step = 0; step < size / 3; ++step) {
    if (!fixed || step == 0) {
      cl_program program =
          fixed ? load_binary(context, device) : clCreateProgramWithSource(context, 1, &source, NULL, NULL);
      if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) exit(1);
      if (!fixed && step == 0) save_binary(program);
    }
    total = compute(400000);
  }
}
#endif

int main(int count, char** words) {
  if (count != 4) return 2;
  fixed = strcmp(words[2], "fixed") == 0;
  size = (int)strtol(words[3], NULL, 10);
  sem_init(&batches, 0, 0);
#ifdef WITH_MPI
  if (strcmp(words[1], "ranks") == 0) ranks();
#endif
#ifdef WITH_OPENCL
  if (strcmp(words[1], "kernels") == 0) kernels();
#endif
  if (strcmp(words[1], "team") == 0) team();
  if (strcmp(words[1], "plugins") == 0) plugins();
  if (strcmp(words[1], "temporaries") == 0) temporaries();
  if (strcmp(words[1], "growth") == 0) growth();
  if (strcmp(words[1], "mutex") == 0) on_two_threads(updating, counting);
  if (strcmp(words[1], "critical") == 0) sections();
  if (strcmp(words[1], "scratch") == 0) scratch();
  if (strcmp(words[1], "loader") == 0) on_two_threads(train, load);
  if (strcmp(words[1], "children") == 0) convert(words[0]);
  if (strcmp(words[1], "child") == 0) total = compute(50000);
  return 0;
}
