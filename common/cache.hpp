// The user's caches. They hold names and sources of the user's programs, so nobody else may enter them.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace sonde {

// $XDG_CACHE_HOME/sonde/`part`, created. Empty if there is nowhere to keep a cache.
std::filesystem::path cache_directory(std::string_view part);

// Creates the folder, or closes it to others. False if it cannot be made this user's alone.
bool claim_private_directory(const std::filesystem::path& directory);

// A file or a folder. Its time of modification is that of its last use.
struct CacheEntry {
  std::filesystem::path path;
  std::filesystem::file_time_type::duration idle{};
};

// The entries whose names pass, the last used first.
std::vector<CacheEntry> list_cache(const std::filesystem::path& directory,
                                   bool (*is_entry)(std::string_view));

struct CacheBound {
  std::chrono::seconds age;
  std::uintmax_t bytes = 0;
};

// An entry that was used this recently stays in any case: another process may be about to open it.
inline constexpr std::chrono::seconds cache_grace{10};

// Removes what is too old, and what has been idle longest until the rest fits.
void trim_cache(const std::vector<CacheEntry>& entries, const CacheBound& bound);

}  // namespace sonde
