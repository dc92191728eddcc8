// Code that a compiler made at run time lies in no binary. A name with neither a module nor a file would be a
// region, so the builder gives such code a module of this name.
#pragma once

#include <string_view>

namespace sonde::schema {

inline constexpr std::string_view generated_code_module = "<generated code>";

}  // namespace sonde::schema
