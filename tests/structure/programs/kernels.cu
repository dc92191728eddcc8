// Kernels with known lines; nests.c explains the comments.
// clang-format off
__device__ __forceinline__ float inner(float value) {
  return __sinf(value) * value;  // @inner_body
}

__device__ __forceinline__ float outer(float value) {
  return inner(value) / 3;  // @outer_body
}

template <class Value>
__global__ void scale(Value* values, Value factor, int count) {
  for (int index = threadIdx.x; index < count; index += blockDim.x) {
    values[index] *= outer(factor + index);  // @scale_body
  }
}

template __global__ void scale<float>(float*, float, int);

__device__ __noinline__ double separate(double value) {
  return value * value + 3;  // @separate_body
}

__device__ __forceinline__ int inlined(const int* places, int index) {
  return places[index] * 7;  // @inlined_body
}

__global__ void gather(double* values, const int* places, int count) {
  const int place = inlined(places, threadIdx.x % count);  // @gather_call
  values[threadIdx.x] = separate(values[place]);  // @gather_body
}
