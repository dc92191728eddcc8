// Transposes a matrix 20 times in each of two ways. The naive kernel writes with a stride, and waits for
// memory.
#include <vector>

#include "check.cuh"

constexpr int size = 4096;
constexpr int tile = 32;
constexpr int rows = 8;  // of threads in a block

__global__ void transpose_naive(float* out, const float* in) {
  const int x = blockIdx.x * tile + threadIdx.x;
  const int y = blockIdx.y * tile + threadIdx.y;
  for (int row = 0; row < tile; row += rows) out[x * size + y + row] = in[(y + row) * size + x];  // strided
}

__global__ void transpose_tiled(float* out, const float* in) {
  __shared__ float staged[tile][tile + 1];
  for (int row = threadIdx.y; row < tile; row += rows)
    staged[row][threadIdx.x] = in[(blockIdx.y * tile + row) * size + blockIdx.x * tile + threadIdx.x];
  __syncthreads();
  for (int row = threadIdx.y; row < tile; row += rows)
    out[(blockIdx.x * tile + row) * size + blockIdx.y * tile + threadIdx.x] = staged[threadIdx.x][row];
}

int main() {
  std::vector<float> matrix(size * size);
  for (int i = 0; i < size * size; ++i) matrix[i] = static_cast<float>(i);
  const std::size_t bytes = matrix.size() * sizeof(float);
  float* in = nullptr;
  float* out = nullptr;
  CHECK(cudaMalloc(&in, bytes));
  CHECK(cudaMalloc(&out, bytes));
  CHECK(cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice));

  const dim3 grid(size / tile, size / tile);
  const dim3 block(tile, rows);
  for (int i = 0; i < 20; ++i) transpose_naive<<<grid, block>>>(out, in);  // naive launch
  CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < 20; ++i) transpose_tiled<<<grid, block>>>(out, in);  // tiled launch
  CHECK(cudaDeviceSynchronize());

  CHECK(cudaMemcpy(matrix.data(), out, bytes, cudaMemcpyDeviceToHost));
  report_results(matrix[1] == size && matrix[size] == 1);
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
}
