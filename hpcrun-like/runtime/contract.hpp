// What the launcher and the runtime agree on.
#pragma once

namespace sonde::runtime {

// Holds `KEY=VALUE;` for each setting. A key may repeat. In a value, `%` and `;` are written `%25` and `%3b`.
inline constexpr char settings_variable[] = "SONDE_SETTINGS";

inline constexpr char runtime_library[] = "libsonde.so";

}  // namespace sonde::runtime
