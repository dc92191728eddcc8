// Which files of a folder Sonde can prove that it wrote. A name alone proves nothing: any project may have a
// `src/`, a `meta.db` or an `experiment.xml`.
#pragma once

#include <filesystem>
#include <vector>

namespace sonde::prof {

bool is_own_database(const std::filesystem::path& directory);

// Relative to the directory, with meta.db first. None is reached through a symbolic link.
std::vector<std::filesystem::path> own_files(const std::filesystem::path& directory);

}  // namespace sonde::prof
