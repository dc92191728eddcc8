// gpu=opencl. The plug-in is preloaded, which serves every program that is linked with OpenCL. It also offers
// itself to the loader as a layer, for programs that look the functions up with dlsym.
#include <cstring>

#include "hpcrun-like/plugins/opencl/queues.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace {

// From CL/cl_layer.h, which older headers lack.
constexpr cl_uint layer_version_query = 0x4240;
constexpr cl_uint layer_version = 100;

// The loader fills in what is left empty.
constexpr cl_icd_dispatch make_layer() {
  cl_icd_dispatch layer{};
  layer.clCreateBuffer = &clCreateBuffer;
  layer.clCreateBufferWithProperties = &clCreateBufferWithProperties;
  layer.clCreateCommandQueue = &clCreateCommandQueue;
  layer.clCreateCommandQueueWithProperties = &clCreateCommandQueueWithProperties;
  layer.clCreateImage = &clCreateImage;
  layer.clCreateImage2D = &clCreateImage2D;
  layer.clCreateImage3D = &clCreateImage3D;
  layer.clCreateImageWithProperties = &clCreateImageWithProperties;
  layer.clEnqueueCopyBuffer = &clEnqueueCopyBuffer;
  layer.clEnqueueCopyBufferRect = &clEnqueueCopyBufferRect;
  layer.clEnqueueCopyBufferToImage = &clEnqueueCopyBufferToImage;
  layer.clEnqueueCopyImage = &clEnqueueCopyImage;
  layer.clEnqueueCopyImageToBuffer = &clEnqueueCopyImageToBuffer;
  layer.clEnqueueFillBuffer = &clEnqueueFillBuffer;
  layer.clEnqueueFillImage = &clEnqueueFillImage;
  layer.clEnqueueMapBuffer = &clEnqueueMapBuffer;
  layer.clEnqueueMapImage = &clEnqueueMapImage;
  layer.clEnqueueMigrateMemObjects = &clEnqueueMigrateMemObjects;
  layer.clEnqueueNDRangeKernel = &clEnqueueNDRangeKernel;
  layer.clEnqueueReadBuffer = &clEnqueueReadBuffer;
  layer.clEnqueueReadBufferRect = &clEnqueueReadBufferRect;
  layer.clEnqueueReadImage = &clEnqueueReadImage;
  layer.clEnqueueSVMMemFill = &clEnqueueSVMMemFill;
  layer.clEnqueueSVMMemcpy = &clEnqueueSVMMemcpy;
  layer.clEnqueueSVMMigrateMem = &clEnqueueSVMMigrateMem;
  layer.clEnqueueTask = &clEnqueueTask;
  layer.clEnqueueUnmapMemObject = &clEnqueueUnmapMemObject;
  layer.clEnqueueWriteBuffer = &clEnqueueWriteBuffer;
  layer.clEnqueueWriteBufferRect = &clEnqueueWriteBufferRect;
  layer.clEnqueueWriteImage = &clEnqueueWriteImage;
  layer.clFinish = &clFinish;
  layer.clGetCommandQueueInfo = &clGetCommandQueueInfo;
  layer.clGetEventProfilingInfo = &clGetEventProfilingInfo;
  layer.clReleaseMemObject = &clReleaseMemObject;
  layer.clRetainMemObject = &clRetainMemObject;
  layer.clSVMAlloc = &clSVMAlloc;
  layer.clSVMFree = &clSVMFree;
  layer.clWaitForEvents = &clWaitForEvents;
  return layer;
}

constexpr cl_icd_dispatch layer = make_layer();

}  // namespace

void sonde_plugin_start() { sonde::opencl::start_backend(); }

SONDE_EXPORT cl_int clGetLayerInfo(cl_uint what, std::size_t room, void* value, std::size_t* size) {
  if (what != layer_version_query || (value != nullptr && room < sizeof layer_version))
    return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, &layer_version, sizeof layer_version);
  if (size != nullptr) *size = sizeof layer_version;
  return CL_SUCCESS;
}

SONDE_EXPORT cl_int clInitLayer(cl_uint count, const cl_icd_dispatch* target, cl_uint* own_count,
                                const cl_icd_dispatch** own) {
  constexpr cl_uint entries = sizeof layer / sizeof(void*);
  if (target == nullptr || own_count == nullptr || own == nullptr || count < entries) return CL_INVALID_VALUE;
  // A process may hold two loaders, and the wrappers can pass a call on to only one.
  const cl_icd_dispatch* none = nullptr;
  if (!sonde::opencl::layer_target.compare_exchange_strong(none, target)) return CL_INVALID_OPERATION;
  *own_count = entries;
  *own = &layer;
  return CL_SUCCESS;
}

// Khronos's loader takes no layer without this since 2026.
SONDE_EXPORT cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch* target,
                                              cl_uint* own_count, const cl_icd_dispatch** own,
                                              const cl_properties* /*properties*/) {
  return clInitLayer(count, target, own_count, own);
}
