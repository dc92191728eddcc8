// The runtime API, over the driver's. It serves programs that nvcc has compiled too.
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <elf.h>

#include <cstring>
#include <map>

#include "double.hpp"

using namespace cuda_double;

// Callbacks come through the driver, so it is started first.
#define RUNTIME_CALL(name)                                                    \
  if (ensure_driver() != CUDA_SUCCESS) return cudaErrorNoDevice;              \
  ApiCall call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name); \
  if (ensure_context() != CUDA_SUCCESS) return finish(call, cudaErrorNoDevice)

namespace {

struct Binary {
  const void* cubin = nullptr;
  CUmodule module = nullptr;
};

struct Kernel {
  Binary* binary;
  const char* name;
  CUfunction function = nullptr;
};

struct Configuration {
  dim3 grid, block;
  std::size_t shared;
  void* stream;
};

thread_local Configuration configuration;

std::map<const void*, Kernel>& kernels() {
  static auto* const all = new std::map<const void*, Kernel>;
  return *all;
}

cudaError_t finish(ApiCall& call, int status) {
  call.status = status;
  return static_cast<cudaError_t>(status);
}

// Code is loaded when it is first needed.
int launch(const void* stub, dim3 grid, dim3 block, std::size_t shared, cudaStream_t stream) {
  Kernel& kernel = kernels().at(stub);
  if (kernel.function == nullptr) {
    Binary& binary = *kernel.binary;
    if (binary.cubin != nullptr && binary.module == nullptr) cuModuleLoadData(&binary.module, binary.cubin);
    cuModuleGetFunction(&kernel.function, binary.module, kernel.name);
  }
  return cuLaunchKernel(kernel.function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                        nullptr, nullptr);
}

Work copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  const auto direction = kind == cudaMemcpyHostToDevice   ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                         : kind == cudaMemcpyDeviceToHost ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                                          : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
  return {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
          .bytes = bytes,
          .direction = direction,
          .memory = kind_of_host_memory(kind == cudaMemcpyHostToDevice ? from : to)};
}

}  // namespace

extern "C" {

// The wrapper points to a fat binary, of which the first cubin is taken, if it is not compressed.
void** __cudaRegisterFatBinary(void* wrapper) {
  auto* binary = new Binary;
  if (wrapper != nullptr) {
    const auto* fat = static_cast<const std::uint64_t* const*>(wrapper)[1];
    binary->cubin = memmem(fat, fat[1], ELFMAG, SELFMAG);
  }
  return reinterpret_cast<void**>(binary);
}

void __cudaRegisterFatBinaryEnd(void** /*binary*/) {}
void __cudaUnregisterFatBinary(void** /*binary*/) {}

void __cudaRegisterFunction(void** binary, const void* stub, const char* /*symbol*/, const char* name) {
  kernels()[stub] = {reinterpret_cast<Binary*>(binary), name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared, void* stream) {
  configuration = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared, void** stream) {
  *grid = configuration.grid;
  *block = configuration.block;
  *shared = configuration.shared;
  *stream = configuration.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** /*arguments*/,
                               std::size_t shared, cudaStream_t stream) {
  RUNTIME_CALL(cudaLaunchKernel_v7000);
  return finish(call, launch(kernel, grid, block, shared, stream));
}

}  // extern "C"

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** /*arguments*/,
                             std::size_t shared, cudaStream_t stream) {
  RUNTIME_CALL(cudaLaunchKernel_v7000);
  return finish(call, launch(stub, grid, block, shared, stream));
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaSetDevice(int device) { return static_cast<cudaError_t>(use_device(device)); }

cudaError_t cudaDeviceReset() {
  RUNTIME_CALL(cudaDeviceReset_v3020);
  reset_device();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  RUNTIME_CALL(cudaMalloc_v3020);
  return finish(call, cuMemAlloc(reinterpret_cast<CUdeviceptr*>(memory), bytes));
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  RUNTIME_CALL(cudaMallocHost_v3020);
  *memory = allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  RUNTIME_CALL(cudaHostAlloc_v3020);
  *memory = allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
  return cudaSuccess;
}

cudaError_t cudaMallocManaged(void** memory, std::size_t bytes, unsigned /*flags*/) {
  RUNTIME_CALL(cudaMallocManaged_v6000);
  *memory = allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
  add_managed(bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  RUNTIME_CALL(cudaFree_v3020);
  return finish(call, cuMemFree(reinterpret_cast<CUdeviceptr>(memory)));
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  RUNTIME_CALL(cudaMemcpy_v3020);
  if (kind == cudaMemcpyHostToDevice)
    return finish(call, cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(to), from, bytes));
  return finish(call, submit(copy(to, from, bytes, kind), nullptr, true));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  RUNTIME_CALL(cudaMemcpyAsync_v3020);
  return finish(call, submit(copy(to, from, bytes, kind), stream));
}

cudaError_t cudaMemcpyPeer(void* /*to*/, int /*to_device*/, const void* /*from*/, int /*from_device*/,
                           std::size_t bytes) {
  RUNTIME_CALL(cudaMemcpyPeer_v4000);
  return finish(call, submit({.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                              .bytes = bytes,
                              .direction = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP},
                             nullptr));
}

cudaError_t cudaMemsetAsync(void* /*memory*/, int /*value*/, std::size_t bytes, cudaStream_t stream) {
  RUNTIME_CALL(cudaMemsetAsync_v3020);
  return finish(call, submit({.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes}, stream));
}

cudaError_t cudaDeviceSynchronize() {
  RUNTIME_CALL(cudaDeviceSynchronize_v3020);
  return finish(call, cuCtxSynchronize());
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  RUNTIME_CALL(cudaStreamSynchronize_v3020);
  wait_for(stream, false);
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  RUNTIME_CALL(cudaStreamCreate_v3020);
  return finish(call, cuStreamCreate(stream, 0));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return static_cast<cudaError_t>(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return static_cast<cudaError_t>(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned long long /*flags*/) {
  RUNTIME_CALL(cudaGraphInstantiate_v12000);
  *runnable = reinterpret_cast<cudaGraphExec_t>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  RUNTIME_CALL(cudaGraphLaunch_v10000);
  return finish(call, cuGraphLaunch(graph, stream));
}

cudaError_t cudaProfilerStart() {
  RUNTIME_CALL(cudaProfilerStart_v4000);
  return cudaSuccess;
}

cudaError_t cudaProfilerStop() {
  RUNTIME_CALL(cudaProfilerStop_v4000);
  return cudaSuccess;
}
