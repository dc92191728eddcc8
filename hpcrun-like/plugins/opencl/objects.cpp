// The calls that make queues and memory, and those that wait.
#include <algorithm>
#include <cstring>

#include "hpcrun-like/plugins/opencl/intercept.hpp"

namespace sonde::opencl {
namespace {

using gpu::Call;

std::nullptr_t refuse_context(cl_int* status) {
  if (status != nullptr) *status = CL_INVALID_CONTEXT;
  return nullptr;
}

// Nothing if it leaves no room for one more property.
std::optional<PropertyList> list_of(const cl_queue_properties* properties) {
  PropertyList list;
  if (properties == nullptr) return list;
  std::size_t end = 0;
  while (properties[end] != 0) end += 2;
  list.size = end + 1;
  if (list.size + 2 > list.words.size()) return std::nullopt;
  std::copy_n(properties, list.size, list.words.begin());
  return list;
}

// Nothing if the list is to stay as it is. The host never sees the commands of a queue on the device.
std::optional<PropertyList> with_profiling(PropertyList list) {
  std::size_t at = 0;
  while (list.words[at] != 0 && list.words[at] != CL_QUEUE_PROPERTIES) at += 2;
  if (list.words[at] == 0) {
    list.words[at] = CL_QUEUE_PROPERTIES;
    list.size = at + 3;
  }
  cl_queue_properties& flags = list.words[at + 1];
  if ((flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) != 0) return std::nullopt;
  flags |= CL_QUEUE_PROFILING_ENABLE;
  return list;
}

// `own` is what the program asked for, and `profiled` the same with profiling, if it had none.
template <class Function, class Properties>
cl_command_queue create_queue(Function create, cl_context context, cl_device_id device, Properties own,
                              std::optional<Properties> profiled, const Disguise& disguise, cl_int* status) {
  if (create == nullptr) return refuse_context(status);
  if (!gpu::is_collecting()) return create(context, device, own, status);
  if (cl_command_queue queue =
          profiled ? timed_call({}, {}, create, context, device, *profiled, status) : nullptr) {
    if (add_queue(queue, context, device, disguise)) return queue;
    SONDE_CL(clReleaseCommandQueue, queue)(queue);
  }
  cl_command_queue queue = timed_call({}, {}, create, context, device, own, status);
  if (queue != nullptr) add_queue(queue, context, device, std::nullopt);
  return queue;
}

gpu::Outcome allocated(cl_mem_flags flags, std::size_t size) {
  const bool is_on_host = (flags & CL_MEM_ALLOC_HOST_PTR) != 0;
  return {.memory = is_on_host ? gpu::Memory::pinned : gpu::Memory::device, .bytes = size};
}

// `status` is the last argument of all these functions.
template <class Function, class... Arguments>
cl_mem create_image(Function create, cl_context context, cl_int* status, Arguments... arguments) {
  if (create == nullptr) return refuse_context(status);
  if (!gpu::is_collecting()) return create(context, arguments..., status);
  gpu::begin_call({Call::Kind::allocation}, create.site);
  cl_mem image = create(context, arguments..., status);
  std::size_t size = 0;
  if (image != nullptr) SONDE_CL(clGetMemObjectInfo, image)(image, CL_MEM_SIZE, sizeof size, &size, nullptr);
  gpu::end_call({Call::Kind::allocation}, {image == nullptr, gpu::Memory::array, size});
  return image;
}

}  // namespace
}  // namespace sonde::opencl

using namespace sonde::opencl;
using sonde::gpu::Memory;
using sonde::gpu::Sync;

SONDE_EXPORT cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                                   cl_command_queue_properties flags, cl_int* status) {
  const cl_command_queue_properties profiled = flags | CL_QUEUE_PROFILING_ENABLE;
  return create_queue(SONDE_CL(clCreateCommandQueue, context), context, device, flags,
                      profiled != flags ? std::optional(profiled) : std::nullopt, {}, status);
}

SONDE_EXPORT cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                                 const cl_queue_properties* properties,
                                                                 cl_int* status) {
  const std::optional<PropertyList> own = list_of(properties);
  const std::optional<PropertyList> profiled = own ? with_profiling(*own) : std::nullopt;
  return create_queue(SONDE_CL(clCreateCommandQueueWithProperties, context), context, device, properties,
                      profiled ? std::optional(profiled->words.data()) : std::nullopt,
                      {own.value_or(PropertyList{})}, status);
}

SONDE_EXPORT cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what,
                                          std::size_t room, void* value, std::size_t* size) {
  const auto ask = SONDE_CL(clGetCommandQueueInfo, queue);
  if (ask == nullptr) return CL_INVALID_COMMAND_QUEUE;
  const bool could_tell = what == CL_QUEUE_PROPERTIES || what == CL_QUEUE_PROPERTIES_ARRAY;
  const std::optional<Disguise> disguise = could_tell ? disguise_of(queue) : std::nullopt;
  if (!disguise || what == CL_QUEUE_PROPERTIES) {
    const cl_int status = ask(queue, what, room, value, size);
    if (disguise && status == CL_SUCCESS && value != nullptr)
      *static_cast<cl_command_queue_properties*>(value) &= ~CL_QUEUE_PROFILING_ENABLE;
    return status;
  }
  std::size_t bytes = 0;
  if (const cl_int status = ask(queue, what, 0, nullptr, &bytes); status != CL_SUCCESS) return status;
  bytes = disguise->properties.size * sizeof(cl_queue_properties);
  if (value != nullptr && room < bytes) return CL_INVALID_VALUE;
  if (value != nullptr && bytes > 0) std::memcpy(value, disguise->properties.words.data(), bytes);
  if (size != nullptr) *size = bytes;
  return CL_SUCCESS;
}

SONDE_EXPORT cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, std::size_t room,
                                            void* value, std::size_t* size) {
  const auto ask = SONDE_CL(clGetEventProfilingInfo, event);
  if (ask == nullptr) return CL_INVALID_EVENT;
  cl_command_queue queue = nullptr;
  SONDE_CL(clGetEventInfo, event)(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                                  static_cast<void*>(&queue), nullptr);
  return disguise_of(queue) ? CL_PROFILING_INFO_NOT_AVAILABLE : ask(event, what, room, value, size);
}

SONDE_EXPORT cl_int clFinish(cl_command_queue queue) {
  const auto finish = SONDE_CL(clFinish, queue);
  if (finish == nullptr) return CL_INVALID_COMMAND_QUEUE;
  return timed_call({Call::Kind::sync, Sync::stream}, {}, finish, queue);
}

SONDE_EXPORT cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  const bool has_events = count > 0 && events != nullptr;
  const auto wait = SONDE_CL(clWaitForEvents, has_events ? events[0] : nullptr);
  if (wait == nullptr) return has_events ? CL_INVALID_EVENT : CL_INVALID_VALUE;
  return timed_call({Call::Kind::sync, Sync::event}, {}, wait, count, events);
}

SONDE_EXPORT cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                                   cl_int* status) {
  const auto create = SONDE_CL(clCreateBuffer, context);
  if (create == nullptr) return refuse_context(status);
  return timed_call({Call::Kind::allocation}, allocated(flags, size), create, context, flags, size, host,
                    status);
}

SONDE_EXPORT cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties* properties,
                                                 cl_mem_flags flags, std::size_t size, void* host,
                                                 cl_int* status) {
  const auto create = SONDE_CL(clCreateBufferWithProperties, context);
  if (create == nullptr) return refuse_context(status);
  return timed_call({Call::Kind::allocation}, allocated(flags, size), create, context, properties, flags,
                    size, host, status);
}

SONDE_EXPORT cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                                  const cl_image_desc* description, void* host, cl_int* status) {
  return create_image(SONDE_CL(clCreateImage, context), context, status, flags, format, description, host);
}

SONDE_EXPORT cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties* properties,
                                                cl_mem_flags flags, const cl_image_format* format,
                                                const cl_image_desc* description, void* host,
                                                cl_int* status) {
  return create_image(SONDE_CL(clCreateImageWithProperties, context), context, status, properties, flags,
                      format, description, host);
}

SONDE_EXPORT cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                                    std::size_t width, std::size_t height, std::size_t row, void* host,
                                    cl_int* status) {
  return create_image(SONDE_CL(clCreateImage2D, context), context, status, flags, format, width, height, row,
                      host);
}

SONDE_EXPORT cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                                    std::size_t width, std::size_t height, std::size_t depth, std::size_t row,
                                    std::size_t slice, void* host, cl_int* status) {
  return create_image(SONDE_CL(clCreateImage3D, context), context, status, flags, format, width, height,
                      depth, row, slice, host);
}

SONDE_EXPORT cl_int clRetainMemObject(cl_mem object) {
  const auto retain = SONDE_CL(clRetainMemObject, object);
  const cl_int status = retain != nullptr ? retain(object) : CL_INVALID_MEM_OBJECT;
  if (status == CL_SUCCESS && sonde::gpu::is_collecting()) add_reference(object);
  return status;
}

SONDE_EXPORT cl_int clReleaseMemObject(cl_mem object) {
  const auto release = SONDE_CL(clReleaseMemObject, object);
  if (release == nullptr) return CL_INVALID_MEM_OBJECT;
  if (sonde::gpu::is_collecting() && take_reference(object)) return release(object);
  return timed_call({Call::Kind::release}, {}, release, object);
}

SONDE_EXPORT void* clSVMAlloc(cl_context context, cl_svm_mem_flags flags, std::size_t size,
                              cl_uint alignment) {
  const auto allocate = SONDE_CL(clSVMAlloc, context);
  if (allocate == nullptr) return nullptr;
  return timed_call({Call::Kind::allocation}, {.memory = Memory::managed, .bytes = size}, allocate, context,
                    flags, size, alignment);
}

SONDE_EXPORT void clSVMFree(cl_context context, void* memory) {
  const auto release = SONDE_CL(clSVMFree, context);
  if (release == nullptr) return;
  if (!sonde::gpu::is_collecting()) return release(context, memory);
  sonde::gpu::begin_call({Call::Kind::release}, release.site);
  release(context, memory);
  sonde::gpu::end_call({Call::Kind::release}, {});
}
