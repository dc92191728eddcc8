// From the linker's names to the programmer's.
#pragma once

#include <string>
#include <string_view>

namespace sonde::structure {

struct FunctionName {
  std::string base;    // without the marks of a compiler's clone; empty if an outlined body does not tell
  std::string region;  // as in "OpenMP region 0", if the function is an outlined body

  std::string shown() const;
};

// Demangles C++, Rust and Fortran. A name that cannot be demangled stays as it is.
FunctionName parse_symbol(std::string_view symbol);

inline bool is_mangled(std::string_view name) { return name.starts_with("_Z") || name.starts_with("_R"); }

// For functions of the C, C++ and Fortran run-time libraries.
bool is_known_never_to_return(std::string_view symbol);

}  // namespace sonde::structure
