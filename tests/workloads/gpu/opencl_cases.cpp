// OpenCL programs with known counts, bytes and gaps.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <sonde.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "cases.hpp"

namespace {

constexpr const char* source = R"(
kernel void scale(global float* x) { x[get_global_id(0)] *= 2; }
kernel void shift(global float* x) {
  local float tile[16];
  tile[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = tile[15 - get_local_id(0)] + 1;
}
kernel void grind(global float* x, int rounds) {
  float value = x[get_global_id(0)];
  for (int i = 0; i < rounds; ++i) value = value * 0.5f + 1;
  x[get_global_id(0)] = value;
})";

constexpr std::size_t count = 1024;
constexpr std::size_t bytes = count * sizeof(float);
constexpr std::size_t group = 16;

void check(cl_int status) {
  expect(status == CL_SUCCESS, ("an OpenCL call, with " + std::to_string(status)).c_str());
}

struct Device {
  explicit Device(cl_command_queue_properties flags = 0, cl_uint number = 0) {
    cl_platform_id platform = nullptr;
    cl_device_id all[4] = {};
    check(clGetPlatformIDs(1, &platform, nullptr));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 4, all, nullptr));
    id = all[number];
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    const char* text = source;
    program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    check(clBuildProgram(program, 1, &id, "", nullptr, nullptr));
    queue = clCreateCommandQueue(context, id, flags, nullptr);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
    scale = kernel("scale");
    shift = kernel("shift");
    grind = kernel("grind");
  }

  cl_kernel kernel(const char* name) const {
    cl_kernel made = clCreateKernel(program, name, nullptr);
    check(clSetKernelArg(made, 0, sizeof(cl_mem), static_cast<const void*>(&buffer)));
    return made;
  }

  [[gnu::always_inline]] void launch(cl_kernel which, cl_event* event = nullptr) const {
    check(clEnqueueNDRangeKernel(queue, which, 1, nullptr, &count, &group, 0, nullptr, event));
  }

  // About 30 ms.
  [[gnu::always_inline]] void launch_long(cl_event* event = nullptr) const {
    const int rounds = 10'000'000;
    const std::size_t one = 1;
    check(clSetKernelArg(grind, 1, sizeof rounds, &rounds));
    check(clEnqueueNDRangeKernel(queue, grind, 1, nullptr, &one, &one, 0, nullptr, event));
  }

  cl_device_id id;
  cl_context context;
  cl_program program;
  cl_command_queue queue;
  cl_mem buffer;
  cl_kernel scale, shift, grind;
};

double seconds_of(cl_event event) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr));
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
  check(clReleaseEvent(event));
  return static_cast<double>(end - start) * 1e-9;
}

cl_int status_of(cl_event event) {
  cl_int status = 0;
  check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  return status;
}

}  // namespace

STEP void upload(const Device& device, const float* data, int times) {
  for (int i = 0; i < times; ++i)
    check(clEnqueueWriteBuffer(device.queue, device.buffer, CL_TRUE, 0, bytes, data, 0, nullptr, nullptr));
}

STEP void scale_often(const Device& device, long times) {
  for (long i = 0; i < times; ++i)
    check(
        clEnqueueNDRangeKernel(device.queue, device.scale, 1, nullptr, &count, &group, 0, nullptr, nullptr));
}

STEP void shift_often(const Device& device, int times) {
  for (int i = 0; i < times; ++i) {
    cl_event event = nullptr;
    check(clEnqueueNDRangeKernel(device.queue, device.shift, 1, nullptr, &count, &group, 0, nullptr, &event));
    check(clWaitForEvents(1, &event));
    check(clReleaseEvent(event));
  }
}

STEP void download(const Device& device, float* data) {
  check(clEnqueueReadBuffer(device.queue, device.buffer, CL_FALSE, 0, bytes, data, 0, nullptr, nullptr));
  check(clFinish(device.queue));
}

STEP void move_otherwise(const Device& device) {
  cl_command_queue queue = device.queue;
  cl_mem other = clCreateBuffer(device.context, CL_MEM_READ_WRITE, 2 * bytes, nullptr, nullptr);
  const float zero = 0;
  check(clEnqueueFillBuffer(queue, other, &zero, sizeof zero, 0, 2 * bytes, 0, nullptr, nullptr));
  check(clEnqueueCopyBuffer(queue, device.buffer, other, 0, 0, 512, 0, nullptr, nullptr));
  const std::size_t origin[3] = {};
  const std::size_t region[3] = {8, 4, 1};
  std::vector<float> host(count);
  check(clEnqueueReadBufferRect(queue, other, CL_TRUE, origin, origin, region, 64, 0, 0, 0, host.data(), 0,
                                nullptr, nullptr));
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 8, 8};
  cl_mem image = clCreateImage(device.context, CL_MEM_READ_ONLY, &format, &shape, nullptr, nullptr);
  check(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, host.data(), 0, nullptr, nullptr));
  cl_int status = -1;
  void* mapped =
      clEnqueueMapBuffer(queue, other, CL_TRUE, CL_MAP_READ, 0, bytes, 0, nullptr, nullptr, &status);
  check(status);
  check(clEnqueueUnmapMemObject(queue, other, mapped, 0, nullptr, nullptr));
  check(clFinish(queue));
  check(clReleaseMemObject(other));
  check(clReleaseMemObject(image));
}

STEP void make_mistakes(const Device& device) {
  float data = 0;
  expect(clEnqueueReadBuffer(device.queue, device.buffer, CL_TRUE, bytes, 4, &data, 0, nullptr, nullptr) ==
             CL_INVALID_VALUE,
         "a read past the end fails");
  expect(clEnqueueNDRangeKernel(device.queue, device.scale, 0, nullptr, &count, nullptr, 0, nullptr,
                                nullptr) == CL_INVALID_WORK_DIMENSION,
         "no dimension fails");
  expect(clFinish(nullptr) == CL_INVALID_COMMAND_QUEUE, "no queue fails");
  expect(clCreateBuffer(device.context, 0, 0, nullptr, nullptr) == nullptr, "an empty buffer fails");
}

STEP void prepare_on_host() {
  const Timed timed("prepare_on_host");
  compute_through_gap(0.08);
}

STEP void doze() {
  const Timed timed("doze");
  sleep_for(0.15);
  facts["asked_to_doze"] += 0.15;
}

STEP void overlap_with_device(cl_event event) {
  while (status_of(event) > CL_RUNNING) sleep_for(0.0002);
  while (status_of(event) != CL_COMPLETE) compute_for(0.0002);
}

STEP void allocate_each_step(const Device& device, long steps) {
  const std::vector<char> data(40 << 20, 1);
  for (long step = 0; step < steps; ++step) {
    cl_mem scratch = clCreateBuffer(device.context, CL_MEM_COPY_HOST_PTR, data.size(),
                                    const_cast<char*>(data.data()), nullptr);
    device.launch(device.scale);
    check(clFinish(device.queue));
    check(clReleaseMemObject(scratch));
  }
}

STEP void fetch_each_step(const Device& device, long steps) {
  std::vector<char> data(96 << 20, 1);
  cl_mem large = clCreateBuffer(device.context, CL_MEM_COPY_HOST_PTR, data.size(), data.data(), nullptr);
  for (long step = 0; step < steps; ++step) {
    device.launch(device.scale);
    check(
        clEnqueueReadBuffer(device.queue, large, CL_TRUE, 0, data.size(), data.data(), 0, nullptr, nullptr));
  }
}

namespace {

void counts(char** /*arguments*/) {
  const Device device;
  std::vector<float> data(count, 1);
  upload(device, data.data(), 10);
  scale_often(device, 20);
  shift_often(device, 7);
  cl_ulong local_bytes = 0;  // 64 on PoCL 3, and 0 on PoCL 6
  check(clGetKernelWorkGroupInfo(device.shift, device.id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                                 &local_bytes, nullptr));
  facts["local_bytes"] = static_cast<double>(local_bytes);
  download(device, data.data());
  expect(data[0] == (1 << 20) + 7, "the kernels have computed");
  move_otherwise(device);
  make_mistakes(device);
}

// The program must not be able to tell that profiling was switched on for it.
void disguise(char** /*arguments*/) {
  Device device;
  const cl_queue_properties unordered[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  for (cl_command_queue queue :
       {device.queue, clCreateCommandQueueWithProperties(device.context, device.id, nullptr, nullptr),
        clCreateCommandQueueWithProperties(device.context, device.id, unordered, nullptr)}) {
    device.queue = queue;
    cl_event event = nullptr;
    device.launch(device.scale, &event);
    check(clFinish(queue));
    cl_ulong value = 0;
    std::printf("profiling %d\n",
                clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof value, &value, nullptr));
    check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof value, &value, nullptr));
    cl_queue_properties list[8] = {};
    std::size_t size = 0;
    check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    std::printf("properties %lu, %zu bytes: %lu %lu\n", value, size, list[0], list[1]);
  }
}

void gaps(char** /*arguments*/) {
  const Device device(CL_QUEUE_PROFILING_ENABLE);
  for (int round = 0; round < 6; ++round) {
    for (const auto gap : {prepare_on_host, doze}) {
      cl_event event = nullptr;
      device.launch_long(&event);
      check(clFlush(device.queue));
      overlap_with_device(event);
      facts["kernels"] += seconds_of(event);
      gap();
    }
  }
}

void threads(char** /*arguments*/) {
  const Device devices[] = {Device(0, 0), Device(0, 1)};
  std::vector<std::thread> workers;
  workers.reserve(4);
  for (int number = 0; number < 4; ++number) {
    workers.emplace_back([number, device = devices[number % 2]]() mutable {
      device.queue = clCreateCommandQueue(device.context, device.id, 0, nullptr);
      device.buffer = clCreateBuffer(device.context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
      device.scale = device.kernel("scale");
      scale_often(device, 100L * (number + 1));
      check(clFinish(device.queue));
      check(clReleaseCommandQueue(device.queue));
    });
  }
  for (std::thread& worker : workers) worker.join();
}

void ending(char** arguments) {
  const Device device;
  const std::string how = arguments[2];
  scale_often(device, 50);
  check(clFinish(device.queue));
  if (how == "_exit") _exit(0);
  if (how == "exec") execl("/bin/true", "true", nullptr);
  if (how == "fork") {
    if (fork() == 0) std::exit(0);
    wait(nullptr);
  }
  if (how == "unfinished") {
    cl_event never = clCreateUserEvent(device.context, nullptr);
    check(clEnqueueNDRangeKernel(device.queue, device.scale, 1, nullptr, &count, &group, 1, &never, nullptr));
  }
  if (how == "standing") {
    std::puts("done");
    std::fflush(stdout);
    pause();
  }
}

void focus(char** /*arguments*/) {
  const Device device;
  scale_often(device, 5);
  shift_often(device, 1);
  doze();
  {
    const Timed timed("focused");
    sonde_start();
    sonde_region_begin("step");
    shift_often(device, 3);
    sonde_region_end();
    prepare_on_host();
    sonde_stop();
  }
  shift_often(device, 4);
  doze();
}

// As loaders of Python's and Julia's do.
void looked_up(char** /*arguments*/) {
  void* library = dlopen("libOpenCL.so.1", RTLD_NOW);
  Device device;
  const auto create =
      reinterpret_cast<decltype(&clCreateCommandQueue)>(dlsym(library, "clCreateCommandQueue"));
  const auto launch =
      reinterpret_cast<decltype(&clEnqueueNDRangeKernel)>(dlsym(library, "clEnqueueNDRangeKernel"));
  device.queue = create(device.context, device.id, 0, nullptr);
  for (int i = 0; i < 9; ++i)
    check(launch(device.queue, device.scale, 1, nullptr, &count, &group, 0, nullptr, nullptr));
  check(clFinish(device.queue));
}

// Four objects, of which one is passed round as C++'s wrappers pass it.
void references(char** /*arguments*/) {
  const Device device;
  for (int i = 0; i < 5; ++i) check(clRetainMemObject(device.buffer));
  for (int i = 0; i < 6; ++i) check(clReleaseMemObject(device.buffer));
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 8, 8};
  for (cl_mem image :
       {clCreateImage2D(device.context, CL_MEM_READ_ONLY, &format, 8, 8, 0, nullptr, nullptr),
        clCreateImage3D(device.context, CL_MEM_READ_ONLY, &format, 8, 8, 2, 0, 0, nullptr, nullptr),
        clCreateImageWithProperties(device.context, nullptr, CL_MEM_READ_ONLY, &format, &shape, nullptr,
                                    nullptr)})
    check(clReleaseMemObject(image));
  const void* shared = clSVMAlloc(device.context, CL_MEM_READ_WRITE, bytes, 0);
  check(clEnqueueSVMMigrateMem(device.queue, 1, &shared, nullptr, 0, 0, nullptr, nullptr));
  check(clFinish(device.queue));
}

void tiny(char** arguments) {
  const Device device;
  for (long left = count_argument(arguments, 20'000); left > 0; left -= 100) {
    scale_often(device, 100);
    check(clFinish(device.queue));
  }
}

void busy(char** /*arguments*/) {
  const Device device;
  sonde_start();
  for (int i = 0; i < 20; ++i) device.launch_long();
  check(clFinish(device.queue));
  sonde_stop();
}

}  // namespace

int main(int /*count*/, char** arguments) {
  return run_case(arguments, {{"counts", counts},
                              {"disguise", disguise},
                              {"gaps", gaps},
                              {"threads", threads},
                              {"ending", ending},
                              {"focus", focus},
                              {"looked-up", looked_up},
                              {"references", references},
                              {"tiny", tiny},
                              {"busy", busy},
                              {"allocating", [](char**) { allocate_each_step(Device(), 30); }},
                              {"blocking", [](char**) { fetch_each_step(Device(), 30); }}});
}
