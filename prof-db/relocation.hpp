// Finding sources, which may have moved since the run.
#pragma once

#include <filesystem>
#include <optional>

#include "prof-db/settings.hpp"

namespace sonde::prof {

// Whether a file can be read, and has the size of a source file.
bool is_source(const std::filesystem::path& path);

// Where a source file that was compiled under this name is now, by -R and -I.
std::optional<std::filesystem::path> locate_source(const Settings& settings,
                                                   const std::filesystem::path& file);

}  // namespace sonde::prof
