#include "hpcrun-like/plugins/cuda/library.hpp"

#include <cstdlib>
#include <vector>

#include "hpcrun-like/runtime/device_api.hpp"

namespace sonde::cuda {
namespace {

// Since CUDA 13 the version is MMmmPP, and records may change with the major or the minor number. Before
// that, it counted the releases.
constexpr std::uint32_t first_dotted_version = 130000;

std::uint32_t release_of(std::uint32_t version) {
  return version >= first_dotted_version ? version / 100 * 100 : version;
}

std::string name_of(std::uint32_t version) {
  if (version < first_dotted_version) return "version " + std::to_string(version) + " (from before CUDA 13)";
  return "version " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100);
}

std::vector<std::string> places_to_look() {
  if (const char* chosen = std::getenv("SONDE_CUPTI_LIBRARY"); chosen != nullptr && *chosen != 0)
    return {chosen};
  const std::string name = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  std::vector<std::string> places{name};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* root = std::getenv(variable);
    if (root == nullptr) continue;
    for (const char* folder : {"/extras/CUPTI/lib64/", "/lib64/"}) places.push_back(root + (folder + name));
  }
  places.emplace_back(SONDE_CUPTI_AT_BUILD);
  return places;
}

// Returns the name of a function that is missing, or null.
const char* bind(void* library) {
  const char* missing = nullptr;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(runtime::find_symbol(library, name));
    if (function == nullptr) missing = name;
  };
#define SONDE_FIND(name) find(cupti.name, "cupti" #name);
  SONDE_CUPTI_FUNCTIONS(SONDE_FIND)
#undef SONDE_FIND
  return missing;
}

std::string open_library() {
  const std::vector<std::string> places = places_to_look();
  std::string mismatch;
  for (const std::string& place : places) {
    void* library = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
    const auto ask = reinterpret_cast<decltype(&cuptiGetVersion)>(
        library != nullptr ? runtime::find_symbol(library, "cuptiGetVersion") : nullptr);
    std::uint32_t version = 0;
    if (ask != nullptr && ask(&version) == CUPTI_SUCCESS) {
      if (release_of(version) == release_of(CUPTI_API_VERSION)) {
        const char* missing = bind(library);
        return missing == nullptr ? "" : place + " lacks " + missing + "; reinstall the CUDA toolkit";
      }
      mismatch = place + " is CUPTI " + name_of(version) + ", and this Sonde reads the records of " +
                 name_of(CUPTI_API_VERSION) + "; set SONDE_CUPTI_LIBRARY to that one, or rebuild Sonde";
    }
    if (library != nullptr) dlclose(library);
    dlerror();
  }
  if (!mismatch.empty()) return mismatch;
  return "the CUPTI library " + places.front() + " cannot be loaded; set SONDE_CUPTI_LIBRARY to its path";
}

}  // namespace

std::string load_cupti() {
  if (std::string obstacle = open_library(); !obstacle.empty()) return obstacle;
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (driver == nullptr) {
    dlerror();
    return "this machine has no NVIDIA GPU, or no driver for it (libcuda.so.1)";
  }
  cupti.driver_code = runtime::find_symbol(driver, "cuInit");
  return "";
}

std::string explain(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return "another tool is already subscribed to CUPTI; run without Nsight, cuda-gdb or another profiler";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "the driver keeps the GPU's counters for administrators; have it loaded with "
             "NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_HARDWARE_BUSY:
      return "another process or tool, such as DCGM, is using the GPU's counters";
    default: break;
  }
  const char* text = nullptr;
  const bool is_named = cupti.GetResultString(result, &text) == CUPTI_SUCCESS && text != nullptr;
  return "CUPTI answers " + (is_named ? text : "with error " + std::to_string(result));
}

void tell(const std::string& message) {
  (sonde_runtime_speaks_for_job() ? sonde_runtime_warn : sonde_runtime_note)(message.c_str());
}

}  // namespace sonde::cuda
