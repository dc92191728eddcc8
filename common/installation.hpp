#pragma once

#include <filesystem>
#include <string_view>

namespace sonde {

std::string_view version();

// Paths in the installation that holds the running program, wherever it has been moved.
std::filesystem::path installation_root();
std::filesystem::path tool_path(std::string_view name);
std::filesystem::path library_path(std::string_view name);

}  // namespace sonde
