// One rank of a training loop on the double, with a stand-in for NCCL that tells its profiler as NCCL does.
//
//   nccl_cases VERSION STEPS COMPUTING WAITING   the times are microseconds in each step; see `step`
//
// A descriptor is written as bytes, at the offsets that NCCL's headers give, so this shares no declaration
// with Sonde.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

#include "cases.hpp"

extern "C" void** __cudaRegisterFatBinary(void* wrapper);
extern "C" void __cudaRegisterFunction(void** binary, const void* stub, const char* symbol, const char* name);

namespace {

constexpr char forward[] = "forward";
constexpr char communicate[] = "_Z21ncclDevKernel_Generic24ncclDevKernelArgsStorageILm4096EE";
constexpr std::uint64_t communicator = 0xfedcba9876543210;

struct Profiler {
  const char* name;
  void* start;
  int (*begin_event)(void* context, void** event, void* descriptor);
  int (*end_event)(void* event);
};

struct Operation {
  const char* name;
  std::uint8_t number;
  bool is_message;
  std::uint64_t made = 0;
};

int version = 0, rank = 0, ranks = 0;
const Profiler* profiler = nullptr;
void* context = nullptr;
cudaStream_t side_stream = nullptr;
Operation all_reduce{"AllReduce", 4}, all_gather{"AllGather", 2}, sending{"Send", 6, true},
    receiving{"Recv", 7, true};

void start_nccl() {
  const char* path = std::getenv("NCCL_PROFILER_PLUGIN");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) return;
  profiler =
      static_cast<const Profiler*>(dlsym(library, ("ncclProfiler_v" + std::to_string(version)).c_str()));
  expect(profiler != nullptr, "the plug-in has this version");
  int events = 0;
  const auto start = [&](auto... arguments) {
    expect(reinterpret_cast<int (*)(decltype(arguments)...)>(profiler->start)(arguments...) == 0,
           "the plug-in starts");
  };
  if (version < 4) start(&context, &events);
  if (version == 4) start(&context, &events, "", communicator, 1, ranks, rank, nullptr);
  if (version > 4) start(&context, communicator, &events, "", 1, ranks, rank, nullptr);
  expect(events == 7, "it asks for nothing that costs NCCL work");
}

void* begin_event(std::uint64_t type, Operation* operation = nullptr, std::uint64_t count = 0) {
  alignas(8) char descriptor[160];
  std::memset(descriptor, 0xee, sizeof descriptor);
  const auto put = [&](std::size_t offset, auto value) {
    std::memcpy(descriptor + offset, &value, sizeof value);
  };
  const auto put_word = [&](std::size_t offset, std::uint8_t number, const char* name) {
    version == 1 ? put(offset, number) : put(offset, name);
  };
  version < 5 ? put(0, static_cast<std::uint8_t>(type)) : put(0, type);
  put(16, rank);
  const std::size_t first = version < 4 ? 40 : 24;
  if (version < 4) put(32, communicator);
  if (operation != nullptr && operation->is_message) {
    put_word(first, operation->number, operation->name);
    put_word(first + 16, 9, "ncclBfloat16");
    put(first + 24, count);
  } else if (operation != nullptr) {
    put(first, operation->made++);
    put_word(first + 8, operation->number, operation->name);
    put(first + 32, count);
    put_word(first + (version == 1 ? 44 : 48), 7, "ncclFloat32");
  }
  void* event = nullptr;
  profiler->begin_event(context, &event, descriptor);
  return event;
}

[[gnu::always_inline]] inline void run(std::initializer_list<Operation*> operations, std::uint64_t count,
                                       unsigned microseconds, cudaStream_t stream = nullptr) {
  expect(cudaLaunchKernel(communicate, microseconds, 1, nullptr, 0, stream) == cudaSuccess, "a launch");
  if (profiler == nullptr) return;
  void* group = begin_event(1);
  for (Operation* operation : operations) {
    if (void* event = begin_event(operation->is_message ? 4 : 2, operation, count))
      profiler->end_event(event);
  }
  if (group != nullptr) profiler->end_event(group);
}

}  // namespace

STEP void compute(unsigned microseconds) {
  expect(cudaLaunchKernel(forward, microseconds, 1, nullptr, 0, nullptr) == cudaSuccess, "a launch");
}

// Moving 4 MB takes a millisecond.
STEP void sum_gradients(unsigned waiting) {
  run({&all_reduce}, 1'000'000, 1000 + waiting);
  keep_frame();
}

STEP void gather_weights() {
  run({&all_gather}, 1000, 100, side_stream);
  keep_frame();
}

STEP void exchange() {
  run({&sending, &receiving}, 500, 10);
  keep_frame();
}

STEP void stand_still() {
  std::puts("standing");
  std::fflush(stdout);
  pause();
}

// A rank that has no steps of its own stands still after the first, and the others wait for it.
int main(int /*count*/, char** arguments) {
  void** binary = __cudaRegisterFatBinary(nullptr);
  for (const char* kernel : {forward, communicate}) __cudaRegisterFunction(binary, kernel, kernel, kernel);
  version = std::atoi(arguments[1]);
  rank = std::atoi(std::getenv("RANK"));
  ranks = std::atoi(std::getenv("WORLD_SIZE"));
  const int steps = std::atoi(arguments[2]), computing = std::atoi(arguments[3]),
            waiting = std::atoi(arguments[4]);
  cudaStreamCreate(&side_stream);
  start_nccl();
  for (int step = 0; step < std::max(steps, 1); ++step) {
    compute(computing);
    sum_gradients(steps > 0 ? waiting : 0);
    exchange();
  }
  if (steps > 0) gather_weights();
  cudaDeviceSynchronize();
  if (steps > 0) return 0;
  if (waiting > 0) sum_gradients(1'000'000'000);
  if (waiting > 0) cudaDeviceSynchronize();
  stand_still();
}
