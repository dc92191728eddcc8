// Captures a fill and three kernels into a graph, and replays it 50 times.
#include "check.cuh"

__global__ void add_one(int* value) { ++*value; }

__attribute__((noinline)) void replay(cudaGraphExec_t graph, cudaStream_t stream) {
  for (int i = 0; i < 50; ++i) CHECK(cudaGraphLaunch(graph, stream));
  CHECK(cudaStreamSynchronize(stream));
}

int main() {
  cudaStream_t stream = nullptr;
  int* value = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMalloc(&value, 4096));

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemsetAsync(value, 0, 4096, stream));
  for (int i = 0; i < 3; ++i) add_one<<<1, 1, 0, stream>>>(value);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&runnable, graph, 0));
  replay(runnable, stream);

  int result = 0;
  CHECK(cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost));
  report_results(result == 3);
}
