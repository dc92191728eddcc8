// DWARF 5 can hold the MD5 digest of each source file. Clang writes it, and GCC does not.
#pragma once

#include <string>
#include <string_view>

namespace sonde::structure {

// As DWARF has it: 16 bytes.
std::string digest_of(std::string_view text);

}  // namespace sonde::structure
