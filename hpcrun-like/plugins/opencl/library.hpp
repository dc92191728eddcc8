// Reaching the OpenCL functions that this plug-in hides.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>

#include <atomic>

#include "hpcrun-like/plugins/gpu/call.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::opencl {

// Set if the loader has taken this plug-in as a layer: the functions beneath it.
inline constinit std::atomic<const cl_icd_dispatch*> layer_target = nullptr;

template <class Function>
struct Target {
  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return function(arguments...);
  }
  bool operator==(std::nullptr_t) const { return function == nullptr; }

  Function function;
  gpu::CallSite site;  // what the program takes itself to be calling
};

// Every object starts with its table. A driver that leaves that to the loader (cl_khr_icd 2.0) has this tag
// in the table's first entry, and the loader's table follows in the object.
inline const cl_icd_dispatch* table_of(const void* object) {
  constexpr std::intptr_t loader_managed_tag = 0x4F50454E434C3331;  // "OPENCL31"
  const auto* tables = static_cast<const cl_icd_dispatch* const*>(object);
  return reinterpret_cast<std::intptr_t>(tables[0]->clGetPlatformIDs) == loader_managed_tag ? tables[1]
                                                                                            : tables[0];
}

// A loader that was opened privately, as by a Python module, is invisible from here. It would only have
// called through the object's table.
template <runtime::SymbolName Name, class Function>
Target<Function> find_target(Function cl_icd_dispatch::* entry, const void* object) {
  static constinit std::atomic<void*> known = nullptr;
  static constinit std::atomic<bool> was_sought = false;
  if (!was_sought.load(std::memory_order_acquire)) {
    known = runtime::NextSymbol<Name>::address();
    was_sought = true;
  }
  // The loader checks the object before it calls a layer, and what lies beneath relies on that.
  if (object == nullptr) return {};
  void* exported = known.load(std::memory_order_relaxed);
  const cl_icd_dispatch* table = layer_target.load(std::memory_order_acquire);
  if (table == nullptr && exported == nullptr) table = table_of(object);
  return {table != nullptr ? table->*entry : reinterpret_cast<Function>(exported), {exported, Name.letters}};
}

}  // namespace sonde::opencl

// `object` is any OpenCL object that the call concerns. The result is null if that is.
#define SONDE_CL(name, object) ::sonde::opencl::find_target<#name>(&cl_icd_dispatch::name, object)
