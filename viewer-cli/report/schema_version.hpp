#pragma once

namespace sonde::viewer {

// Of every JSON document.
inline constexpr int schema_version = 1;

}  // namespace sonde::viewer
