// Launches 50 kernels, in one of the ways in which a process may begin or end, or many tiny ones.
//
//   fork        in a child that is forked before CUDA starts
//   reset       and resets the device at once
//   visible     after it has set CUDA_VISIBLE_DEVICES itself
//   idle        and after 15 s one more, for which it waits 0.2 s
//   tiny COUNT  prints the seconds that these take
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <string>

#include "check.cuh"

__global__ void advance(int* value) { ++*value; }

__global__ void linger() {
  unsigned long long start = 0, now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < 200'000'000);
}

__attribute__((noinline)) void run_steps(int* value, int steps) {
  for (int step = 0; step < steps; ++step) advance<<<1, 1>>>(value);
  CHECK(cudaDeviceSynchronize());
}

__attribute__((noinline)) void wake_up() {
  linger<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
}

int main(int count, char** arguments) {
  const std::string how = count > 1 ? arguments[1] : "";
  if (int status = 0; how == "fork" && fork() != 0) return wait(&status) < 0 || status != 0;
  if (how == "visible") setenv("CUDA_VISIBLE_DEVICES", "0", 0);

  int* value = nullptr;
  CHECK(cudaMalloc(&value, sizeof *value));
  CHECK(cudaMemsetAsync(value, 0, sizeof *value));
  run_steps(value, 50);
  const int more = how == "tiny" ? std::atoi(arguments[2]) : 0;
  const auto start = std::chrono::steady_clock::now();
  if (more > 0) run_steps(value, more);
  std::printf("seconds: %f\n",
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  if (how == "idle") {
    sleep(15);
    wake_up();
  }

  int result = 0;
  CHECK(cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost));
  report_results(result == 50 + more);
  if (how == "reset") CHECK(cudaDeviceReset());
}
