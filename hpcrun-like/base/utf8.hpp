#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde::runtime {

inline constexpr std::size_t most_utf8_bytes = 4;

// Writes one code point, and returns the end of its bytes.
inline char* put_utf8(std::uint32_t letter, char* next) {
  if (letter < 0x80) {
    *next++ = static_cast<char>(letter);
    return next;
  }
  const unsigned more = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  *next++ = static_cast<char>(0xff80 >> more | letter >> 6 * more);
  for (unsigned left = more; left-- > 0;) *next++ = static_cast<char>(0x80 | (letter >> 6 * left & 63));
  return next;
}

}  // namespace sonde::runtime
