// What the launcher and the runtime agree on.
#pragma once

#include <initializer_list>
#include <string_view>

namespace sonde::runtime {

// Without it, AddressSanitizer refuses to start behind a preloaded library.
inline constexpr char asan_option[] = "verify_asan_link_order=0";

// Holds `KEY=VALUE;` for each setting. A key may repeat. In a value, `%` and `;` are written `%25` and `%3b`.
inline constexpr char settings_variable[] = "SONDE_SETTINGS";

inline constexpr char runtime_library[] = "libsonde.so";

// Whether a file name is the runtime's or a plug-in's. Others' libraries may begin with "libsonde" too.
constexpr bool is_sondes_library(std::string_view name) {
  return name == runtime_library || name.starts_with("libsonde-");
}

// Whether a file name is that of a program which starts ranks. They inherit its environment, so the plug-in
// for MPI is preloaded into it. Other programs need not pay for that, nor find MPI's functions.
constexpr bool is_mpi_launcher(std::string_view name) {
  for (const std::string_view launcher : {"mpirun", "mpiexec", "orterun", "prterun", "prun", "oshrun", "srun",
                                          "flux", "jsrun", "lrun", "aprun", "ibrun"}) {
    if (!name.starts_with(launcher)) continue;
    // As in mpirun.mpich.
    if (name.size() == launcher.size() || launcher.starts_with("mpi")) return true;
  }
  return false;
}

}  // namespace sonde::runtime
