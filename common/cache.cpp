#include "common/cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/environment.hpp"

namespace sonde {

namespace fs = std::filesystem;

namespace {

std::uintmax_t size_of(const fs::path& path) {
  const auto bytes_in = [](const fs::path& file) -> std::uintmax_t {
    struct stat status{};
    return lstat(file.c_str(), &status) == 0 ? status.st_size : 0;
  };
  std::uintmax_t size = bytes_in(path);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; entry != end; entry.increment(error))
    size += bytes_in(entry->path());
  return size;
}

}  // namespace

bool claim_private_directory(const fs::path& directory) {
  mkdir(directory.c_str(), S_IRWXU);
  struct stat link{}, status{};
  if (lstat(directory.c_str(), &link) != 0 || stat(directory.c_str(), &status) != 0) return false;
  if (link.st_uid != geteuid() || status.st_uid != geteuid() || !S_ISDIR(status.st_mode)) return false;
  return (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 ||
         chmod(directory.c_str(), status.st_mode & S_IRWXU) == 0;
}

fs::path cache_directory(std::string_view part) {
  fs::path root = variable("XDG_CACHE_HOME");
  if (!root.is_absolute()) root = fs::path(variable("HOME")) / ".cache";
  if (!root.is_absolute()) return {};
  std::error_code ignored;
  fs::create_directories(root, ignored);
  fs::path directory = root / "sonde" / part;
  const bool is_usable = claim_private_directory(root / "sonde") && claim_private_directory(directory) &&
                         access(directory.c_str(), W_OK | X_OK) == 0;
  return is_usable ? directory : fs::path();
}

std::vector<CacheEntry> list_cache(const fs::path& directory, bool (*is_entry)(std::string_view)) {
  std::vector<CacheEntry> entries;
  const auto now = fs::file_time_type::clock::now();
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    if (!is_entry(entry->path().filename().native())) continue;
    std::error_code is_gone;
    const fs::file_time_type last_use = entry->last_write_time(is_gone);
    if (!is_gone) entries.push_back({entry->path(), now - last_use});
  }
  std::ranges::sort(entries, {}, &CacheEntry::idle);
  return entries;
}

void trim_cache(const std::vector<CacheEntry>& entries, const CacheBound& bound) {
  std::uintmax_t bytes = 0;
  for (const CacheEntry& entry : entries) {
    bytes += size_of(entry.path);
    std::error_code ignored;
    if (entry.idle > bound.age || (bytes > bound.bytes && entry.idle > cache_grace))
      fs::remove_all(entry.path, ignored);
  }
}

}  // namespace sonde
