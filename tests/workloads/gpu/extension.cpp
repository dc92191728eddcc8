// What a Python framework's extension does with the double, for ctypes.
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>

#include "double/nccl.hpp"

extern "C" {

int launch(unsigned microseconds) {
  static constexpr char kernel[] = "multiply";
  [[maybe_unused]] static const bool is_registered =
      (__cudaRegisterFunction(__cudaRegisterFatBinary(nullptr), kernel, kernel, kernel), true);
  return cudaLaunchKernel(kernel, microseconds, 1, nullptr, 0, nullptr);
}

int wait_for_device() { return cudaDeviceSynchronize(); }
int allocate_managed() {
  void* memory = nullptr;
  return cudaMallocManaged(&memory, 1 << 20);
}

// As PyTorch's profiler does.
int take_records() {
  cuptiActivityFlushAll(0);
  return cuptiActivityRegisterCallbacks(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t*) {
        *buffer = new std::uint8_t[*size = 1 << 20];
      },
      [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) { delete[] buffer; });
}

void join_ranks() { nccl_double::start_nccl(6); }
void sum_over_ranks(unsigned count, unsigned microseconds) {
  nccl_double::run({&nccl_double::all_reduce}, count, microseconds);
}

int push_range(const char* name) { return nvtxRangePushA(name); }
int pop_range() { return nvtxRangePop(); }

}  // extern "C"
