#pragma once

#include <cstdint>
#include <span>

namespace sonde::runtime {

// What to make of the innermost end of an intercepted call's path. A wrapper names the function that it is
// about to call, and a callback the libraries that it was called through.
struct PathEnd {
  const void* callee = nullptr;  // unless null, it becomes the last frame
  // Frames are left out while they lie in these modules, but for the outermost with `keeps_entry`.
  std::span<const std::uint32_t> hidden_modules;
  bool keeps_entry = false;
  // The interpreter itself never calls the callee, as it does malloc, so its frames are whole.
  bool is_foreign_to_python = false;
};

}  // namespace sonde::runtime
