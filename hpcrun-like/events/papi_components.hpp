// What the numbers of PAPI's components mean, where PAPI itself does not say.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "common/text.hpp"

namespace sonde::events {

inline bool is_among(std::string_view component, std::initializer_list<std::string_view> components) {
  return std::ranges::count(components, component) > 0;
}

// Each rank of the node would read the same: energy, memory traffic, the network.
inline bool counts_for_node(std::string_view component) {
  return !is_among(component,
                   {"perf_event", "appio", "io", "sde", "cuda", "rocm", "rocp_sdk", "intel_gpu", "topdown"});
}

// A temperature, a power or a limit has no share that a call path could be charged.
inline bool is_gauge(std::string_view component, std::string_view event) {
  if (!is_among(component, {"rapl", "powercap", "powercap_ppc", "sensors_ppc", "coretemp", "lmsensors",
                            "nvml", "rocm_smi", "amd_smi", "libmsr", "micpower", "host_micpower"})) {
    return false;
  }
  const std::string name = lower_case(event);
  return name.find("energy") == std::string::npos || name.find("max_energy") != std::string::npos ||
         name.find("resolution") != std::string::npos;
}

}  // namespace sonde::events
