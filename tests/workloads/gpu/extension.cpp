// What a Python framework's extension does with the double, for ctypes.
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFunction(void** binary, const void* stub, const char* symbol, const char* name);

int launch(unsigned microseconds) {
  static constexpr char kernel[] = "multiply";
  [[maybe_unused]] static const bool is_registered =
      (__cudaRegisterFunction(__cudaRegisterFatBinary(nullptr), kernel, kernel, kernel), true);
  return cudaLaunchKernel(kernel, microseconds, 1, nullptr, 0, nullptr);
}

int wait_for_device() { return cudaDeviceSynchronize(); }
int push_range(const char* name) { return nvtxRangePushA(name); }
int pop_range() { return nvtxRangePop(); }

}  // extern "C"
