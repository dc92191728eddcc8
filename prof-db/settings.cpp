#include "prof-db/settings.hpp"

#include <algorithm>

namespace sonde::prof {

namespace fs = std::filesystem;

std::vector<fs::path> replaced_paths(const std::vector<Replacement>& replacements, const fs::path& path) {
  std::vector<std::pair<std::size_t, fs::path>> matches;
  for (const auto& [from, to] : replacements) {
    const fs::path rest = path.lexically_normal().lexically_relative(from.lexically_normal());
    if (rest.empty() || *rest.begin() == "..") continue;
    matches.emplace_back(from.native().size(), rest == "." ? to : to / rest);
  }
  std::stable_sort(matches.begin(), matches.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<fs::path> paths;
  paths.reserve(matches.size());
  for (auto& [length, moved] : matches) paths.push_back(std::move(moved));
  return paths;
}

}  // namespace sonde::prof
