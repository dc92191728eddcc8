// Compilers call these on their own. libc's can be interposed, so the runtime has private ones.
#include <cstddef>

#if defined(__x86_64__)
#include "hpcrun-like/arch/x86_64/bytes.hpp"
#else
#include "hpcrun-like/arch/aarch64/bytes.hpp"
#endif

asm(".hidden memcpy, memmove, memset, memcmp, bcmp, memchr, strlen");

extern "C" {

void* memcpy(void* to, const void* from, std::size_t size) {
  sonde::arch::copy_upwards(to, from, size);
  return to;
}

void* memmove(void* to, const void* from, std::size_t size) {
  if (to <= from) return memcpy(to, from, size);
  while (size-- > 0) static_cast<volatile char*>(to)[size] = static_cast<const char*>(from)[size];
  return to;
}

void* memset(void* to, int byte, std::size_t size) {
  sonde::arch::fill_bytes(to, byte, size);
  return to;
}

int memcmp(const void* left, const void* right, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    const int difference =
        static_cast<const unsigned char*>(left)[i] - static_cast<const unsigned char*>(right)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

int bcmp(const void* left, const void* right, std::size_t size) { return memcmp(left, right, size); }

void* memchr(const void* bytes, int byte, std::size_t size) {
  for (const auto* next = static_cast<const unsigned char*>(bytes); size > 0; --size, ++next) {
    if (*next == static_cast<unsigned char>(byte)) return const_cast<unsigned char*>(next);
  }
  return nullptr;
}

std::size_t strlen(const char* text) {
  std::size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

}  // extern "C"
