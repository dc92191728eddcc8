// Refusing a file before it is parsed, which for a large one takes long and may fill the memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "common/mapped_file.hpp"

namespace sonde {

// Throws an Error that starts with "it".
void limit_size(Bytes file, std::uint64_t most_mebibytes);

// For a file that must not be mapped. The Error names it.
std::string read_file_within(const std::filesystem::path& file, std::uint64_t most_mebibytes);

// False for XML that is longer than 1 MiB and does not open this element by then. The parser can say more of
// a shorter file.
bool may_have_root(Bytes xml, std::string_view element);

}  // namespace sonde
