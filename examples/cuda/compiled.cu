// Compiles a kernel at run time with NVRTC, and launches it 12 times through the driver API.
#include <cuda.h>
#include <nvrtc.h>

#include <string>
#include <vector>

#include "check.cuh"

constexpr char source[] = R"(// generated
extern "C" __global__ void triple(int* value) {
  *value *= 3;
})";

std::vector<char> compile() {
  int major = 0;
  int minor = 0;
  CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  const std::string architecture = "-arch=sm_" + std::to_string(10 * major + minor);
  const char* options[] = {architecture.c_str(), "-lineinfo", "--no-cache"};
  const int option_count = CUDA_VERSION >= 13000 ? 3 : 2;  // older ones may lack the last
  nvrtcProgram program = nullptr;
  std::size_t size = 0;
  CHECK(nvrtcCreateProgram(&program, source, "generated.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, option_count, options));
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::vector<char> cubin(size);
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

int main() {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(&module, compile().data()));
  CHECK(cuModuleGetFunction(&kernel, module, "triple"));

  int value = 1;
  CUdeviceptr device = 0;
  void* arguments[] = {&device};
  CHECK(cuMemAlloc(&device, sizeof value));
  CHECK(cuMemcpyHtoD(device, &value, sizeof value));
  for (int i = 0; i < 12; ++i)
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK(cuMemcpyDtoH(&value, device, sizeof value));
  report_results(value == 531441);
}
