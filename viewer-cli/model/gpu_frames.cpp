#include "viewer-cli/model/gpu_frames.hpp"

#include <optional>

#include "viewer-cli/model/activity.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

// Programs have functions such as `cudaSolve`, so the prefix alone proves nothing.
bool is_api_name(std::string_view name) {
  if (name.starts_with("cuda")) {
    return starts_with_any(
        name.substr(4), {"Launch", "Memcpy", "Memset", "MemPrefetch", "Malloc", "HostAlloc", "Free", "Device",
                         "Stream", "Event", "Graph", "SetDevice"});
  }
  return starts_with_any(name, {"__cuda", "libcudart_static_", "__device_stub_", "__wrapper__device_stub_",
                                "nvtxRange", "nvtxDomain", "clEnqueue", "clFinish", "clWaitForEvents"});
}

// What follows Python's site-packages/ or dist-packages/ in a path; empty if neither is there.
std::string_view path_in_packages(std::string_view path) {
  constexpr std::string_view directory = "-packages/";
  const std::size_t start = path.rfind(directory);
  return start == path.npos ? std::string_view() : path.substr(start + directory.size());
}

// Layers that launch on a program's behalf, always from the same line of their own.
bool is_launching_layer(const Site& site) {
  return starts_with_any(path_in_packages(site.module.empty() ? site.file : site.module),
                         {"cupy/", "cupy_backends/", "jax/", "jaxlib/", "numba/", "numba_cuda/", "pycuda/",
                          "pyopencl/", "pytools/", "torch/", "triton/"}) ||
         site.file.starts_with("<generated: 'pyopencl") ||
         starts_with_any(site.short_name(), {"Kokkos::", "RAJA::", "thrust::", "cub::", "cl::"});
}

}  // namespace

bool is_gpu_library(const Site& site) {
  const std::string_view file = base_name(site.file);
  return is_api_name(site.name) || file == "cuda_runtime.h" || file == "device_functions.h" ||
         file.ends_with(".cudafe1.stub.c") ||
         starts_with_any(base_name(site.module),
                         {"libcuda.", "libcudart", "libcupti", "libOpenCL", "libpocl", "libnvidia-"});
}

bool is_gpu_wait(const Site& site) {
  return starts_with_any(site.name, {"cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize",
                                     "cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize",
                                     "clFinish", "clWaitForEvents"});
}

ProgramPlaces::ProgramPlaces(const CallTree& tree) : tree_(tree) {
  is_library_.reserve(tree.sites.size());
  for (const Site& site : tree.sites) {
    // Regions and placeholders have neither a module nor a file.
    const bool is_label = site.module.empty() && site.file.empty();
    is_library_.push_back(is_frame(site.kind) && (is_label || is_gpu_library(site) || is_system(site) ||
                                                  is_mpi(site) || is_launching_layer(site)));
  }
}

ProgramPlace ProgramPlaces::find(Node node, SiteId kernel) const { return search(node, kernel, true); }

ProgramPlace ProgramPlaces::find_whole_function(Node node) const { return search(node, SiteId::root, false); }

ProgramPlace ProgramPlaces::search(Node node, SiteId kernel, bool takes_inlined) const {
  const auto bare_name = [](const Site& site) {
    const std::string name = site.short_name();
    return name.substr(0, name.find('<'));
  };
  const std::string stub = kernel != SiteId::root ? bare_name(tree_.site(kernel)) : "";
  std::optional<ProgramPlace> without_source;
  SiteId callee = SiteId::root;
  for (; node != root_node; node = tree_[tree_[node].frame].parent) {
    const SiteId function = tree_[tree_[node].frame].site;
    const Site& site = tree_.site(function);
    if (site.kind == Kind::entry) break;
    if (!is_library_[index_of(function)] && (takes_inlined || !tree_[tree_[node].frame].inlined) &&
        (stub.empty() || bare_name(site) != stub)) {
      const bool has_line = tree_[node].kind == Kind::line && tree_.site_at(node).line != 0;
      const ProgramPlace place{function, has_line ? tree_[node].site : function, callee};
      if (has_line || site.line != 0) return place;
      if (!without_source) without_source = place;
    }
    if (!site.module.empty() || !site.file.empty() || callee == SiteId::root) callee = function;
  }
  return without_source.value_or(ProgramPlace{.callee = callee});
}

std::string place_text(const CallTree& tree, const ProgramPlace& place) {
  if (place.function == SiteId::root) return "";
  return with_place(tree.site(place.function).short_name(), tree.site(place.line).location());
}

}  // namespace sonde::viewer
