// OpenCL programs with one planted problem each. `CASE 1` has the remedy that Sonde gives. Each prints the
// time of its steps, without the set-up.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <sched.h>

#include <vector>

#include "cases.hpp"

namespace {

constexpr const char* source = R"(
kernel void grind(global float* x, int rounds) {
  float value = x[0];
  for (int i = 0; i < rounds; ++i) value = value * 0.5f + 1;
  x[0] = value;
})";

constexpr int rounds_in_a_millisecond = 330'000;  // roughly

cl_context context;
cl_command_queue queue;
cl_mem buffer;
cl_kernel grind;

void check(cl_int status) { expect(status == CL_SUCCESS, "an OpenCL call"); }

[[gnu::always_inline]] inline void launch(int rounds) {
  const std::size_t one = 1;
  check(clSetKernelArg(grind, 1, sizeof rounds, &rounds));
  check(clEnqueueNDRangeKernel(queue, grind, 1, nullptr, &one, &one, 0, nullptr, nullptr));
}

// The queue is made last, since a device's time counts from then.
void set_up() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  const char* text = source;
  cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  grind = clCreateKernel(program, "grind", nullptr);
  buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 32 << 20, nullptr, nullptr);
  check(clSetKernelArg(grind, 0, sizeof(cl_mem), static_cast<const void*>(&buffer)));
  // With POCL_AFFINITY the device has the first core. The kernel would otherwise wake it on the host's.
  cpu_set_t second{};
  CPU_SET(1, &second);
  sched_setaffinity(0, sizeof second, &second);
  queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
}

}  // namespace

STEP void work_on_host(double seconds) {
  compute_for(seconds);
  keep_frame();
}

// Other work on the machine changes this one's time little.
STEP void sleep_on_host(double seconds) {
  sleep_for(seconds);
  keep_frame();
}

STEP void alternate(bool is_fixed, int device_ms, int host_ms) {
  for (int step = 0; step < 25; ++step) {
    launch(device_ms * rounds_in_a_millisecond);
    check(is_fixed ? clFlush(queue) : clFinish(queue));
    sleep_on_host(host_ms * 1e-3);
    check(clFinish(queue));
  }
}

STEP void read_each_step(bool is_fixed) {
  for (int step = 1; step <= 600; ++step) {
    work_on_host(0.0005);
    launch(rounds_in_a_millisecond);
    float loss = 0;
    if (!is_fixed || step % 100 == 0)
      check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof loss, &loss, 0, nullptr, nullptr));
  }
}

STEP void launch_piecemeal(bool is_fixed) {
  for (int step = 0; step < 800; ++step) {
    for (int piece = 0; piece < (is_fixed ? 1 : 100); ++piece) launch(is_fixed ? 10'000 : 100);
    check(clFinish(queue));
  }
}

STEP void fetch_each_step(bool is_fixed) {
  std::vector<char> data(32 << 20, 1);
  for (int step = 1; step <= 60; ++step) {
    launch(5 * rounds_in_a_millisecond);
    if (!is_fixed || step == 60)
      check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, data.size(), data.data(), 0, nullptr, nullptr));
  }
}

STEP void allocate_each_step(bool is_fixed) {
  std::vector<char> data(64 << 20, 1);
  cl_mem scratch = nullptr;
  for (int step = 0; step < 20; ++step) {
    if (!is_fixed && step > 0) check(clReleaseMemObject(scratch));
    if (!is_fixed || step == 0)
      scratch = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, data.size(), data.data(), nullptr);
    launch(15 * rounds_in_a_millisecond);
    check(clFinish(queue));
  }
}

int main(int /*count*/, char** arguments) {
  const std::string name = arguments[1];
  const bool is_fixed = count_argument(arguments, 0) != 0;
  set_up();
  {
    const Timed timed("seconds");
    if (name == "short-host-work") alternate(is_fixed, 24, 12);
    if (name == "long-host-work") alternate(is_fixed, 10, 26);
    if (name == "reading") read_each_step(is_fixed);
    if (name == "tiny") launch_piecemeal(is_fixed);
    if (name == "copies") fetch_each_step(is_fixed);
    if (name == "allocating") allocate_each_step(is_fixed);
  }
  print_facts();
}
