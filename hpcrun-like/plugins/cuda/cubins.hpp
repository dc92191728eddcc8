// The device code that the program loads. It is saved with the measurement, since code that was compiled at
// run time exists nowhere else.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "hpcrun-like/plugins/gpu/operation.hpp"

namespace sonde::cuda {

class Cubins {
 public:
  // `crc` is the number by which samples will name it, or 0.
  void add(std::string_view image, std::uint64_t crc);

  // Records name a kernel and not its cubin, so of several with that name it is the one loaded last before.
  gpu::DeviceFrame kernel(const char* name, std::uint64_t started_ns);

  gpu::DeviceFrame instruction(std::uint64_t crc, const char* function, std::uint64_t offset);

 private:
  struct Cubin {
    std::uint32_t module;
    std::map<std::string, std::uint64_t, std::less<>> functions;  // at their offsets in the file
  };

  struct Version {
    std::uint64_t loaded_ns;
    gpu::DeviceFrame frame;
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<Version>& versions_of(std::string_view name);

  std::mutex lock_;
  std::unordered_map<std::uint64_t, Cubin> by_content_;
  std::unordered_map<std::uint64_t, const Cubin*> by_crc_;
  std::unordered_map<std::string, std::vector<Version>, Hash, std::equal_to<>> kernels_;
  bool has_warned_ = false;
};

}  // namespace sonde::cuda
