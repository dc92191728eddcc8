#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sonde::viewer {

// Empty if the file cannot be read, or is too large to be a source.
std::vector<std::string> read_lines(const std::filesystem::path& path);

}  // namespace sonde::viewer
