// Four threads each feed a stream of their own. Then the host computes for 0.3 s while the GPU has nothing to
// do.
#include <ctime>
#include <thread>
#include <vector>

#include "check.cuh"

constexpr int count = 1 << 18;
constexpr std::size_t bytes = count * sizeof(int);

__global__ void increment(int* values) { ++values[blockIdx.x * blockDim.x + threadIdx.x]; }

__attribute__((noinline)) void feed_stream(int* result) {
  cudaStream_t stream = nullptr;
  int* device = nullptr;
  int* pinned = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMalloc(&device, bytes));
  CHECK(cudaMallocHost(&pinned, bytes));
  CHECK(cudaMemsetAsync(device, 0, bytes, stream));
  for (int step = 0; step < 25; ++step) {
    increment<<<count / 256, 256, 0, stream>>>(device);
    CHECK(cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDeviceToHost, stream));
  }
  CHECK(cudaStreamSynchronize(stream));
  *result = pinned[count - 1];
}

__attribute__((noinline)) void compute_on_host() {
  for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC * 3 / 10;) {
    for (int i = 0; i < 100000; ++i) asm volatile("");
  }
}

int main() {
  CHECK(cudaFree(nullptr));
  std::vector<int> results(4);
  std::vector<std::thread> threads;
  for (int& result : results) threads.emplace_back(feed_stream, &result);
  for (std::thread& thread : threads) thread.join();
  compute_on_host();
  report_results(results == std::vector<int>(4, 25));
}
