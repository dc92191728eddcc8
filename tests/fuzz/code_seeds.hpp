// Seeds for the decoders of instructions.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace sonde::fuzz {

// A small function for each processor, with a call and a jump through a table, and bytes that reach the rarer
// groups of instructions.
inline std::vector<std::string> code_seeds() {
  const std::uint8_t x86_64[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x10, 0xe8, 0x00, 0x00,
                                 0x00, 0x00, 0x83, 0xff, 0x01, 0x77, 0x10, 0x48, 0x8d, 0x15, 0x0b,
                                 0x00, 0x00, 0x00, 0x48, 0x63, 0x04, 0xba, 0x48, 0x01, 0xd0, 0xff,
                                 0xe0, 0xc9, 0xc3, 0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
  const std::uint32_t aarch64[] = {0xd503233f, 0xa9be7bfd, 0x910003fd, 0x94000002, 0x7100041f, 0x540000e8,
                                   0x90000001, 0x9100f021, 0x38604821, 0x10000062, 0x8b218841, 0xd61f0020,
                                   0xa8c27bfd, 0xd50323bf, 0xd65f03c0, 0x00000100};
  std::string noise(256, '\0');
  std::mt19937 random(1);
  for (char& byte : noise) byte = static_cast<char>(random());
  return {{reinterpret_cast<const char*>(x86_64), sizeof x86_64},
          {reinterpret_cast<const char*>(aarch64), sizeof aarch64},
          noise};
}

}  // namespace sonde::fuzz
