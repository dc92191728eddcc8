// A library that starts CUDA in its constructor, which runs before Sonde's.
#include <cuda.h>

[[gnu::constructor]] static void start_cuda() {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
}
