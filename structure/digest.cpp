#include "structure/digest.hpp"

// libiberty's, which does not install the header.
extern "C" void* md5_buffer(const char* buffer, std::size_t size, void* digest);

namespace sonde::structure {

std::string digest_of(std::string_view text) {
  constexpr std::size_t md5_size = 16;
  std::string digest(md5_size, '\0');
  md5_buffer(text.data(), text.size(), digest.data());
  return digest;
}

}  // namespace sonde::structure
