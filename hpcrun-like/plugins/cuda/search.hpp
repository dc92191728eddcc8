// Where a CUPTI may be.
//
// The loader gives a program whichever library of the right soname is loaded already, and all releases of one
// major version share theirs. So the program's own copy must come first, also if it has not loaded it yet.
#pragma once

#include <string>
#include <vector>

namespace sonde::cuda {

// Names for dlopen, the best first. Most do not exist.
std::vector<std::string> places_of_cupti();

// The paths of the libraries in this process.
std::vector<std::string> loaded_libraries();

inline bool is_named(std::string_view path, std::string_view start) {
  return path.substr(path.rfind('/') + 1).starts_with(start);
}

inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace sonde::cuda
