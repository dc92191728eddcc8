// A stand-in for NCCL, which tells its profiler as NCCL does. A descriptor is written as bytes, at the
// offsets that NCCL's headers give, so this shares no declaration with Sonde.
#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstring>

#include "../cases.hpp"

extern "C" void** __cudaRegisterFatBinary(void* wrapper);
extern "C" void __cudaRegisterFunction(void** binary, const void* stub, const char* symbol, const char* name);

namespace nccl_double {

inline constexpr char communicate[] = "_Z21ncclDevKernel_Generic24ncclDevKernelArgsStorageILm4096EE";
inline constexpr std::uint64_t communicator = 0xfedcba9876543210;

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
  int peer = 0;  // or the root
  std::uint64_t made = 0;
};

inline int version = 0, rank = 0, ranks = 0;
inline const Profiler* profiler = nullptr;
inline void* context = nullptr;
inline Operation all_reduce{"AllReduce", 4}, all_gather{"AllGather", 2}, broadcast{"Broadcast", 0},
    sending{"Send", 6, true}, receiving{"Recv", 7, true};

// The communicator's ranks are the launcher's in reverse.
inline void start_nccl(int interface_version) {
  version = interface_version;
  ranks = std::atoi(std::getenv("WORLD_SIZE"));
  rank = ranks - 1 - std::atoi(std::getenv("RANK"));
  sending.peer = (rank + 1) % ranks;
  receiving.peer = (rank + ranks - 1) % ranks;
  broadcast.peer = ranks - 1;
  __cudaRegisterFunction(__cudaRegisterFatBinary(nullptr), communicate, communicate, communicate);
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

inline void* begin_event(std::uint64_t type, Operation* operation = nullptr, std::uint64_t count = 0) {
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
    put(first + 32, operation->peer);
  } else if (operation != nullptr) {
    put(first, operation->made++);
    put_word(first + 8, operation->number, operation->name);
    put(first + 32, count);
    put(first + 40, operation->peer);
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

}  // namespace nccl_double
