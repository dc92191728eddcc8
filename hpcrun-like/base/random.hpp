#pragma once

#include <cstdint>

#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/base/word_map.hpp"

namespace sonde::runtime {

// A number from `least` to `most`, scrambled from the nanoseconds of the clock.
inline std::uint64_t random_between(std::uint64_t least, std::uint64_t most) {
  return least + combine_words(least, now_ns()) % (most - least + 1);
}

}  // namespace sonde::runtime
