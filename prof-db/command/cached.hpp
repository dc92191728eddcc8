#pragma once

#include <filesystem>

#include "prof-db/settings.hpp"

namespace sonde::prof {

// A database of whatever `path` holds, in the user's cache. It is built again only when the input has
// changed.
std::filesystem::path cached_database(const std::filesystem::path& path, Settings settings);

}  // namespace sonde::prof
