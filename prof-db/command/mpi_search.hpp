#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde::prof {

// Names for dlopen of a library of this family ("openmpi", "mpich" or "any"), the best first. Most do not
// exist.
std::vector<std::string> places_of_mpi(std::string_view family);

}  // namespace sonde::prof
