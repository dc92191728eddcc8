// What the launcher and the runtime agree on.
#pragma once

#include <string_view>

namespace sonde::runtime {

// Holds `KEY=VALUE;` for each setting. A key may repeat. In a value, `%` and `;` are written `%25` and `%3b`.
inline constexpr char settings_variable[] = "SONDE_SETTINGS";

inline constexpr char runtime_library[] = "libsonde.so";

// Whether a file name is the runtime's or a plug-in's. Others' libraries may begin with "libsonde" too.
constexpr bool is_sondes_library(std::string_view name) {
  return name == runtime_library || name.starts_with("libsonde-");
}

}  // namespace sonde::runtime
