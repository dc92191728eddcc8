// The calls that put work on a device. Each gets an event, whether or not the program asked for one.
#include <cerrno>
#include <memory>
#include <new>

#include "hpcrun-like/plugins/opencl/intercept.hpp"
#include "hpcrun-like/runtime/device_api.hpp"

namespace sonde::opencl {
namespace {

using gpu::Direction;
using gpu::Operation;

constinit std::atomic<std::uint64_t> last_correlation = 0;

// `submit` makes the call with the event pointer that it is given, and returns its status. `describe` is
// called only after a success, when the arguments are known to be valid.
template <class Function, class Submit, class Describe>
cl_int intercept(Function function, cl_command_queue queue, cl_bool is_blocking, cl_event* wanted_event,
                 Describe describe, Submit submit) {
  if (function == nullptr) return CL_INVALID_COMMAND_QUEUE;
  if (!gpu::is_collecting()) return submit(wanted_event);
  const gpu::Call call{
      .expect = gpu::Expect::one, .is_blocking = is_blocking != CL_FALSE, .correlation = ++last_correlation};
  cl_event own_event = nullptr;
  cl_event* event = wanted_event != nullptr ? wanted_event : &own_event;
  gpu::Interval time{gpu::begin_call(call, function.site)};
  const cl_int status = submit(event);
  time.end_ns = gpu::end_call(call, {.has_failed = status != CL_SUCCESS});
  if (status != CL_SUCCESS) return status;
  const int saved_errno = errno;
  if (wanted_event != nullptr) SONDE_CL(clRetainEvent, queue)(*event);
  Operation operation = describe();
  operation.correlation = call.correlation;
  add_command(queue, *event, operation, time);
  errno = saved_errno;
  return status;
}

// For the functions that take the queue first and the event last.
template <class Function, class Describe, class... Arguments>
cl_int enqueue(Function function, cl_command_queue queue, cl_bool is_blocking, cl_event* wanted_event,
               Describe describe, Arguments... arguments) {
  return intercept(function, queue, is_blocking, wanted_event, describe,
                   [&](cl_event* event) { return function(queue, arguments..., event); });
}

// For those that return a pointer, and give their status after the event.
template <class Function, class Describe, class... Arguments>
void* enqueue_mapping(Function function, cl_command_queue queue, cl_bool is_blocking, cl_event* wanted_event,
                      cl_int* wanted_status, Describe describe, Arguments... arguments) {
  void* mapped = nullptr;
  const cl_int status = intercept(function, queue, is_blocking, wanted_event, describe, [&](cl_event* event) {
    cl_int result = CL_SUCCESS;
    mapped = function(queue, arguments..., event, &result);
    return result;
  });
  if (wanted_status != nullptr) *wanted_status = status;
  return mapped;
}

std::uint32_t name_of(cl_kernel kernel) {
  const auto ask = SONDE_CL(clGetKernelInfo, kernel);
  char name[1024];
  if (ask(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr) == CL_SUCCESS)
    return sonde_runtime_name_frame(name);
  std::size_t size = 0;
  ask(kernel, CL_KERNEL_FUNCTION_NAME, 0, nullptr, &size);
  const std::unique_ptr<char[]> long_name(new (std::nothrow) char[size + 1]{});
  if (long_name == nullptr) return measurement::max_reference;
  ask(kernel, CL_KERNEL_FUNCTION_NAME, size, long_name.get(), nullptr);
  return sonde_runtime_name_frame(long_name.get());
}

Operation kernel_run(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const std::size_t* global,
                     const std::size_t* local) {
  gpu::Kernel run{.frame = {measurement::NodeKind::named, name_of(kernel)}};
  for (cl_uint i = 0; i < 3; ++i) {
    const std::size_t items = i >= dimensions ? 1 : global != nullptr ? global[i] : 0;
    run.block[i] = local == nullptr ? 0 : i < dimensions ? local[i] : 1;
    run.grid[i] = run.block[i] != 0 ? (items + run.block[i] - 1) / run.block[i] : items;
  }
  cl_device_id device = nullptr;
  cl_ulong local_bytes = 0;
  SONDE_CL(clGetCommandQueueInfo, queue)(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                                         static_cast<void*>(&device), nullptr);
  SONDE_CL(clGetKernelWorkGroupInfo, queue)(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                                            &local_bytes, nullptr);
  run.static_shared_bytes = local_bytes;
  return {.kernel = run};
}

std::size_t pixel_size(cl_mem image) {
  std::size_t size = 0;
  SONDE_CL(clGetImageInfo, image)(image, CL_IMAGE_ELEMENT_SIZE, sizeof size, &size, nullptr);
  return size;
}

// A number of bytes, or a region of a buffer or an image.
struct Extent {
  std::size_t size = 0;
  const std::size_t* region = nullptr;
  cl_mem image = nullptr;

  std::uint64_t bytes() const {
    return region == nullptr ? size
                             : region[0] * region[1] * region[2] * (image != nullptr ? pixel_size(image) : 1);
  }
};

auto copy(Direction direction, Extent extent) {
  return [=] {
    return Operation{.kind = Operation::Kind::copy, .direction = direction, .bytes = extent.bytes()};
  };
}

auto fill(gpu::Memory memory, Extent extent) {
  return [=] { return Operation{.kind = Operation::Kind::fill, .memory = memory, .bytes = extent.bytes()}; };
}

// OpenCL does not tell how much a mapping has moved, which may be nothing. So it has a time and no bytes.
auto mapping(Direction direction) { return copy(direction, {}); }

}  // namespace
}  // namespace sonde::opencl

using namespace sonde::opencl;
using sonde::gpu::Memory;
using Size = std::size_t;

SONDE_EXPORT cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                           const Size* offset, const Size* global, const Size* local,
                                           cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(
      SONDE_CL(clEnqueueNDRangeKernel, queue), queue, CL_FALSE, event,
      [&] { return kernel_run(queue, kernel, dimensions, global, local); }, kernel, dimensions, offset,
      global, local, count, waits);
}

SONDE_EXPORT cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count,
                                  const cl_event* waits, cl_event* event) {
  const Size one = 1;
  return enqueue(
      SONDE_CL(clEnqueueTask, queue), queue, CL_FALSE, event,
      [&] { return kernel_run(queue, kernel, 1, &one, &one); }, kernel, count, waits);
}

SONDE_EXPORT cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, Size offset,
                                        Size size, void* to, cl_uint count, const cl_event* waits,
                                        cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueReadBuffer, queue), queue, blocks, event,
                 copy(Direction::device_to_host, {size}), buffer, blocks, offset, size, to, count, waits);
}

SONDE_EXPORT cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, Size offset,
                                         Size size, const void* from, cl_uint count, const cl_event* waits,
                                         cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueWriteBuffer, queue), queue, blocks, event,
                 copy(Direction::host_to_device, {size}), buffer, blocks, offset, size, from, count, waits);
}

SONDE_EXPORT cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, Size from_offset,
                                        Size to_offset, Size size, cl_uint count, const cl_event* waits,
                                        cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueCopyBuffer, queue), queue, CL_FALSE, event,
                 copy(Direction::device_to_device, {size}), from, to, from_offset, to_offset, size, count,
                 waits);
}

SONDE_EXPORT cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                                        Size pattern_size, Size offset, Size size, cl_uint count,
                                        const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueFillBuffer, queue), queue, CL_FALSE, event, fill(Memory::device, {size}),
                 buffer, pattern, pattern_size, offset, size, count, waits);
}

SONDE_EXPORT cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                            const Size* origin, const Size* host_origin, const Size* region,
                                            Size row, Size slice, Size host_row, Size host_slice, void* to,
                                            cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueReadBufferRect, queue), queue, blocks, event,
                 copy(Direction::device_to_host, {0, region}), buffer, blocks, origin, host_origin, region,
                 row, slice, host_row, host_slice, to, count, waits);
}

SONDE_EXPORT cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                             const Size* origin, const Size* host_origin, const Size* region,
                                             Size row, Size slice, Size host_row, Size host_slice,
                                             const void* from, cl_uint count, const cl_event* waits,
                                             cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueWriteBufferRect, queue), queue, blocks, event,
                 copy(Direction::host_to_device, {0, region}), buffer, blocks, origin, host_origin, region,
                 row, slice, host_row, host_slice, from, count, waits);
}

SONDE_EXPORT cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                                            const Size* from_origin, const Size* to_origin,
                                            const Size* region, Size from_row, Size from_slice, Size to_row,
                                            Size to_slice, cl_uint count, const cl_event* waits,
                                            cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueCopyBufferRect, queue), queue, CL_FALSE, event,
                 copy(Direction::device_to_device, {0, region}), from, to, from_origin, to_origin, region,
                 from_row, from_slice, to_row, to_slice, count, waits);
}

SONDE_EXPORT cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                       const Size* origin, const Size* region, Size row, Size slice, void* to,
                                       cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueReadImage, queue), queue, blocks, event,
                 copy(Direction::array_to_host, {0, region, image}), image, blocks, origin, region, row,
                 slice, to, count, waits);
}

SONDE_EXPORT cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                                        const Size* origin, const Size* region, Size row, Size slice,
                                        const void* from, cl_uint count, const cl_event* waits,
                                        cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueWriteImage, queue), queue, blocks, event,
                 copy(Direction::host_to_array, {0, region, image}), image, blocks, origin, region, row,
                 slice, from, count, waits);
}

SONDE_EXPORT cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
                                       const Size* from_origin, const Size* to_origin, const Size* region,
                                       cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueCopyImage, queue), queue, CL_FALSE, event,
                 copy(Direction::array_to_array, {0, region, from}), from, to, from_origin, to_origin, region,
                 count, waits);
}

SONDE_EXPORT cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                               const Size* origin, const Size* region, Size offset,
                                               cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueCopyImageToBuffer, queue), queue, CL_FALSE, event,
                 copy(Direction::array_to_device, {0, region, image}), image, buffer, origin, region, offset,
                 count, waits);
}

SONDE_EXPORT cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                               Size offset, const Size* origin, const Size* region,
                                               cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueCopyBufferToImage, queue), queue, CL_FALSE, event,
                 copy(Direction::device_to_array, {0, region, image}), buffer, image, offset, origin, region,
                 count, waits);
}

SONDE_EXPORT cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void* colour,
                                       const Size* origin, const Size* region, cl_uint count,
                                       const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueFillImage, queue), queue, CL_FALSE, event,
                 fill(Memory::array, {0, region, image}), image, colour, origin, region, count, waits);
}

SONDE_EXPORT cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocks, void* to, const void* from,
                                       Size size, cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueSVMMemcpy, queue), queue, blocks, event, copy(Direction::unknown, {size}),
                 blocks, to, from, size, count, waits);
}

SONDE_EXPORT cl_int clEnqueueSVMMemFill(cl_command_queue queue, void* to, const void* pattern,
                                        Size pattern_size, Size size, cl_uint count, const cl_event* waits,
                                        cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueSVMMemFill, queue), queue, CL_FALSE, event, fill(Memory::managed, {size}),
                 to, pattern, pattern_size, size, count, waits);
}

SONDE_EXPORT void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                      cl_map_flags flags, Size offset, Size size, cl_uint count,
                                      const cl_event* waits, cl_event* event, cl_int* status) {
  return enqueue_mapping(SONDE_CL(clEnqueueMapBuffer, queue), queue, blocks, event, status,
                         mapping(Direction::device_to_host), buffer, blocks, flags, offset, size, count,
                         waits);
}

SONDE_EXPORT void* clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                                     const Size* origin, const Size* region, Size* row, Size* slice,
                                     cl_uint count, const cl_event* waits, cl_event* event, cl_int* status) {
  return enqueue_mapping(SONDE_CL(clEnqueueMapImage, queue), queue, blocks, event, status,
                         mapping(Direction::array_to_host), image, blocks, flags, origin, region, row, slice,
                         count, waits);
}

SONDE_EXPORT cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem object, void* mapped,
                                            cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(SONDE_CL(clEnqueueUnmapMemObject, queue), queue, CL_FALSE, event,
                 mapping(Direction::host_to_device), object, mapped, count, waits);
}

SONDE_EXPORT cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint object_count,
                                               const cl_mem* objects, cl_mem_migration_flags flags,
                                               cl_uint count, const cl_event* waits, cl_event* event) {
  const bool to_host = (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
  return enqueue(SONDE_CL(clEnqueueMigrateMemObjects, queue), queue, CL_FALSE, event,
                 mapping(to_host ? Direction::device_to_host : Direction::host_to_device), object_count,
                 objects, flags, count, waits);
}

SONDE_EXPORT cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint pointer_count,
                                           const void** pointers, const Size* sizes,
                                           cl_mem_migration_flags flags, cl_uint count, const cl_event* waits,
                                           cl_event* event) {
  const bool to_host = (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
  return enqueue(SONDE_CL(clEnqueueSVMMigrateMem, queue), queue, CL_FALSE, event,
                 mapping(to_host ? Direction::device_to_host : Direction::host_to_device), pointer_count,
                 pointers, sizes, flags, count, waits);
}
