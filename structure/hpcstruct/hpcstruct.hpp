// HPCToolkit's `.hpcstruct` XML, version 4.9.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "structure/structure.hpp"

namespace sonde::structure {

// One structure for each load module in the file. Throws Error.
std::vector<ModuleStructure> read_hpcstruct(const std::filesystem::path& file);

std::string to_hpcstruct(const ModuleStructure& structure);

// Whether `to_hpcstruct` made this text, so that it may be overwritten.
bool is_own_hpcstruct(std::string_view text);

}  // namespace sonde::structure
