// Frames that stand for the work of Python's interpreter, whose own frames are left out of call paths.
#pragma once

#include <string_view>

namespace sonde::schema::python {

inline constexpr std::string_view garbage_collection = "<garbage collection>";
inline constexpr std::string_view waiting_for_gil = "<waiting for the GIL>";

}  // namespace sonde::schema::python
