// What the wrappers share.
#pragma once

#include <type_traits>

#include "hpcrun-like/plugins/gpu/call.hpp"
#include "hpcrun-like/plugins/opencl/queues.hpp"

namespace sonde::opencl {

// Makes a call that puts nothing on a device. `outcome` is what it is if the call succeeds.
template <class Function, class... Arguments>
auto timed_call(const gpu::Call& call, gpu::Outcome outcome, Function function, Arguments... arguments) {
  if (!gpu::is_collecting()) return function(arguments...);
  gpu::begin_call(call, function.site);
  const auto result = function(arguments...);
  if constexpr (std::is_pointer_v<decltype(result)>) {
    outcome.has_failed = result == nullptr;
  } else {
    outcome.has_failed = result != CL_SUCCESS;
  }
  gpu::end_call(call, outcome);
  return result;
}

}  // namespace sonde::opencl
