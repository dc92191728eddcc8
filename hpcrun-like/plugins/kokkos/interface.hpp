// The types of the Kokkos Tools interface, which have been the same since each was added.
#pragma once

#include <cstdint>

namespace sonde::runtime::kokkos {

struct SpaceHandle {
  char name[64];
};

struct ToolSettings {
  bool requires_global_fencing;
  bool reserved[255];
};

struct ToolActions {
  void (*fence)(std::uint32_t device);
  void (*reserved[31])();
};

}  // namespace sonde::runtime::kokkos
