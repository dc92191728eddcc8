/* Makes pictures on the host, and blurs them with OpenCL. See docs/gpu.md.
 *
 * The device has nothing to do while the host makes the next picture. With -DOVERLAP both work at once.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 1024, pixels = side * side, pictures = 200 };

static const char* source =
    "kernel void blur(global const float* in, global float* out, int pixels) {\n"
    "  int here = get_global_id(0);\n"
    "  float sum = 0;\n"
    "  for (int step = 0; step < 8; ++step) sum += in[(here + step) % pixels];\n"
    "  out[here] = sum / 8;\n"
    "}\n";

static float picture[pixels];

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d\n", status);
  exit(1);
}

void make_picture(int number) {
  for (int i = 0; i < pixels; ++i) picture[i] = (float)sin(number + sqrt(i));
}

int main(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  check(clBuildProgram(program, 1, &device, "", NULL, NULL));
  cl_kernel blur = clCreateKernel(program, "blur", NULL);
  cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof picture, NULL, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof picture, NULL, NULL);
  check(clSetKernelArg(blur, 0, sizeof(cl_mem), &in));
  check(clSetKernelArg(blur, 1, sizeof(cl_mem), &out));
  check(clSetKernelArg(blur, 2, sizeof(int), &(int){pixels}));
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

  for (int number = 0; number < pictures; ++number) {
    make_picture(number);
    check(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, sizeof picture, picture, 0, NULL, NULL));
    check(clEnqueueNDRangeKernel(queue, blur, 1, NULL, &(size_t){pixels}, NULL, 0, NULL, NULL));
#ifdef OVERLAP
    check(clFlush(queue));
#else
    check(clFinish(queue));
#endif
  }
  check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof picture, picture, 0, NULL, NULL));
  printf("first pixel %.3f\n", picture[0]);
  return 0;
}
