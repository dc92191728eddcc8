// In assembly, since a compiler may turn such loops back into calls of memcpy and memset.
#pragma once

#include <cstddef>

namespace sonde::arch {

inline void copy_upwards(void* to, const void* from, std::size_t size) {
  for (; size >= 16; size -= 16)
    asm volatile("ldp x9, x10, [%1], #16\nstp x9, x10, [%0], #16"
                 : "+r"(to), "+r"(from)
                 :
                 : "x9", "x10", "memory");
  for (; size > 0; --size)
    asm volatile("ldrb w9, [%1], #1\nstrb w9, [%0], #1" : "+r"(to), "+r"(from) : : "x9", "memory");
}

inline void fill_bytes(void* to, int byte, std::size_t size) {
  const unsigned long word = 0x0101010101010101UL * static_cast<unsigned char>(byte);
  for (; size >= 16; size -= 16) asm volatile("stp %1, %1, [%0], #16" : "+&r"(to) : "r"(word) : "memory");
  for (; size > 0; --size) asm volatile("strb %w1, [%0], #1" : "+&r"(to) : "r"(word) : "memory");
}

}  // namespace sonde::arch
