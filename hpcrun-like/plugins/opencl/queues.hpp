// The program's command queues, and the commands in them that have not been reported yet.
#pragma once

#include <array>
#include <optional>

#include "hpcrun-like/plugins/gpu/collector.hpp"
#include "hpcrun-like/plugins/gpu/operation.hpp"
#include "hpcrun-like/plugins/opencl/library.hpp"

namespace sonde::opencl {

// With the 0 that ends it, unless it is empty. OpenCL and its extensions have fewer than ten properties.
struct PropertyList {
  std::array<cl_queue_properties, 32> words{};
  std::size_t size = 0;
};

// A queue on which the program did not ask for profiling, and is not to notice it.
struct Disguise {
  PropertyList properties;  // those that it gave
};

// False if there is no memory to keep it in.
bool add_queue(cl_command_queue queue, cl_context context, cl_device_id device,
               const std::optional<Disguise>& disguise);
std::optional<Disguise> disguise_of(cl_command_queue queue);

// Takes over one reference to `event`. `call` is when the host enqueued it.
void add_command(cl_command_queue queue, cl_event event, const gpu::Operation& operation,
                 const gpu::Interval& call);

// The program's references to memory beyond the first, as copies of a C++ wrapper hold them. OpenCL's own
// count also has those of queued commands. Taking one is false if there is none.
void add_reference(cl_mem object);
bool take_reference(cl_mem object);

void start_backend();

}  // namespace sonde::opencl
