#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace sonde::prof {

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

// The same on every machine and in every release.
inline std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = mix(1, text.size());
  while (!text.empty()) {
    std::uint64_t word = 0;
    const std::size_t length = std::min(text.size(), sizeof word);
    std::memcpy(&word, text.data(), length);
    hash = mix(hash, word);
    text.remove_prefix(length);
  }
  return mix(hash, 0);
}

}  // namespace sonde::prof
