#include "prof-db/relocation.hpp"

#include <unistd.h>

#include <cstdint>
#include <vector>

namespace sonde::prof {

namespace fs = std::filesystem;

// Files of /proc claim to be empty, so this also keeps them out.
bool is_source(const fs::path& path) {
  constexpr std::uintmax_t largest_source = 64 << 20;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return !error && size > 0 && size <= largest_source && access(path.c_str(), R_OK) == 0;
}

// A relative name is never taken from the current directory, where another file may have it.
std::optional<fs::path> locate_source(const Settings& settings, const fs::path& file) {
  if (settings.foreign) return std::nullopt;
  std::vector<fs::path> places = replaced_paths(settings.replacements, file);
  if (file.is_absolute()) places.push_back(file);
  for (fs::path& place : settings.source_search.places_for(file)) places.push_back(std::move(place));
  for (const fs::path& place : places) {
    if (is_source(place)) return place;
  }
  return std::nullopt;
}

}  // namespace sonde::prof
