// One rank of a training loop on the double. Once its kernels are launched it prints a line, and reads the
// time at which they are to start, so that those of all ranks fit together.
//
//   nccl_cases VERSION STEPS COMPUTING WAITING   the times are microseconds in each step
//   nccl_cases VERSION STEPS COMPUTING pipeline  rank 1 of two only waits for what rank 0 computes
#include <unistd.h>

#include <iostream>

#include "double/double.hpp"
#include "double/nccl.hpp"

namespace {

using namespace nccl_double;

constexpr char forward[] = "forward";
cudaStream_t side_stream = nullptr;

}  // namespace

STEP void compute(unsigned microseconds) {
  expect(cudaLaunchKernel(forward, microseconds, 1, nullptr, 0, nullptr) == cudaSuccess, "a launch");
}

// Moving 4 MB takes a millisecond.
STEP void sum_gradients(unsigned waiting) {
  run({&all_reduce}, 1'000'000, 1000 + waiting);
  keep_frame();
}

STEP void gather_weights() {
  run({&all_gather}, 1000, 100, side_stream);
  keep_frame();
}

STEP void exchange() {
  run({&sending, &receiving}, 500, 10);
  keep_frame();
}

STEP void stand_still() {
  std::puts("standing");
  std::fflush(stdout);
  pause();
}

STEP void pass_on(unsigned computing) {
  const bool is_first = rank == broadcast.peer;
  for (Operation* operation : {is_first ? &sending : &receiving, &broadcast}) {
    if (is_first) compute(computing);
    run({operation}, 500, is_first ? 10 : 10 + computing);
  }
}

// A rank that has no steps of its own stands still after the first, and the others wait for it.
int main(int /*count*/, char** arguments) {
  __cudaRegisterFunction(__cudaRegisterFatBinary(nullptr), forward, forward, forward);
  const int steps = std::atoi(arguments[2]), computing = std::atoi(arguments[3]),
            waiting = std::atoi(arguments[4]);
  const bool is_pipeline = std::strcmp(arguments[4], "pipeline") == 0;
  cudaStreamCreate(&side_stream);
  start_nccl(std::atoi(arguments[1]));
  if (steps > 0) cuda_double::hold_kernels();
  for (int step = 0; step < std::max(steps, 1); ++step) {
    if (is_pipeline) {
      pass_on(computing);
      continue;
    }
    compute(computing);
    sum_gradients(steps > 0 ? waiting : 0);
    exchange();
  }
  if (steps > 0) {
    if (!is_pipeline) gather_weights();
    std::uint64_t start_ns = 0;
    std::cout << "launched\n";
    std::cin >> start_ns;
    cuda_double::release_kernels(start_ns);
  }
  cudaDeviceSynchronize();
  if (steps > 0) return 0;
  if (waiting > 0) sum_gradients(1'000'000'000);
  if (waiting > 0) cudaDeviceSynchronize();
  stand_still();
}
