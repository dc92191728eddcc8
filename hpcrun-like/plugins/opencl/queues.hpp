// The program's command queues, and the commands in them that have not been reported yet.
#pragma once

#include <optional>
#include <vector>

#include "hpcrun-like/plugins/gpu/collector.hpp"
#include "hpcrun-like/plugins/gpu/operation.hpp"
#include "hpcrun-like/plugins/opencl/library.hpp"

namespace sonde::opencl {

// A queue on which the program did not ask for profiling, and is not to notice it.
struct Disguise {
  std::vector<cl_queue_properties> properties;  // the list that it gave, if any
};

void add_queue(cl_command_queue queue, cl_context context, cl_device_id device,
               std::optional<Disguise> disguise);
std::optional<Disguise> disguise_of(cl_command_queue queue);

// Takes over one reference to `event`. `call` is when the host enqueued it.
void add_command(cl_command_queue queue, cl_event event, const gpu::Operation& operation,
                 const gpu::Interval& call);

gpu::Backend& make_backend();

}  // namespace sonde::opencl
