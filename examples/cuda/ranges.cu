// NVTX ranges round the launches, and a warm-up that `sonde run -ds` leaves out.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include "check.cuh"

__global__ void advance(int* value) { ++*value; }

__attribute__((noinline)) void run_steps(int* value, int steps) {
  for (int step = 0; step < steps; ++step) advance<<<1, 1>>>(value);
  CHECK(cudaDeviceSynchronize());
}

int main() {
  int* value = nullptr;
  CHECK(cudaMalloc(&value, sizeof *value));
  CHECK(cudaMemsetAsync(value, 0, sizeof *value));
  run_steps(value, 7);

  CHECK(cudaProfilerStart());
  nvtxRangePushA("solve");
  run_steps(value, 10);
  nvtxRangePushA("refine");
  run_steps(value, 5);
  nvtxRangePop();
  nvtxRangePop();
  CHECK(cudaProfilerStop());

  int result = 0;
  CHECK(cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost));
  report_results(result == 22);
}
