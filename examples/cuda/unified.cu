// A kernel that faults 16 MiB of unified memory in, and then runs for 5 s: its record comes long after its
// launch.
#include <algorithm>

#include "check.cuh"

constexpr int count = 4 << 20;

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void linger(int* values) {
  const unsigned long long start = nanoseconds();
  for (int i = threadIdx.x; i < count; i += blockDim.x) ++values[i];
  while (nanoseconds() - start < 5'000'000'000) {
  }
}

int main() {
  int* values = nullptr;
  CHECK(cudaMallocManaged(&values, count * sizeof *values));
  std::fill_n(values, count, 1);
  linger<<<1, 1024>>>(values);
  CHECK(cudaDeviceSynchronize());
  report_results(std::count(values, values + count, 2) == count);
}
