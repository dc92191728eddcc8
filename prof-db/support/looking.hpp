#pragma once

#include <algorithm>
#include <cstddef>

namespace sonde::prof {

// A look at every file of a large job mostly waits for the disk, so it takes more threads than there are
// cores.
constexpr unsigned threads_for_looking(std::size_t files, unsigned least) {
  constexpr std::size_t worth_a_thread = 1024, most = 16;
  return std::max<unsigned>(least, std::min(files / worth_a_thread + 1, most));
}

}  // namespace sonde::prof
