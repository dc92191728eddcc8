#include "prof-db/source_search.hpp"

#include <algorithm>

namespace sonde::prof {

namespace fs = std::filesystem;

std::size_t common_last_parts(const std::string& left, const std::string& right) {
  const auto [in_left, in_right] = std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend());
  const bool ends_part =
      (in_left == left.rend() || *in_left == '/') && (in_right == right.rend() || *in_right == '/');
  return std::count(left.rbegin(), in_left, '/') + (ends_part ? 1 : 0);
}

void SourceSearch::add_tree(const fs::path& top) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(top, fs::directory_options::skip_permission_denied, error), end;
       entry != end; entry.increment(error))
    entries.push_back(*entry);
  std::ranges::sort(entries, {},
                    [](const auto& entry) -> const std::string& { return entry.path().native(); });
  for (const fs::directory_entry& entry : entries) {
    if (!entry.is_directory(error)) {
      paths_by_name_[entry.path().filename()].push_back(entry.path());
    } else if (entry.is_symlink(error)) {
      add_directory(entry.path());  // Listing it could lead in a circle, or over the whole disk.
    }
  }
}

std::vector<fs::path> SourceSearch::places_for(const fs::path& file) const {
  const std::string wanted = file.lexically_normal();
  std::vector<std::pair<std::size_t, std::string>> ranked;
  const auto add = [&](const std::string& place) {
    ranked.emplace_back(common_last_parts(place, wanted), place);
  };
  for (const fs::path& directory : directories_) {
    for (auto first = file.begin(); first != file.end(); ++first) {
      fs::path place = directory;
      for (auto part = first; part != file.end(); ++part) place /= part->relative_path();
      add(place);
    }
  }
  if (const auto named = paths_by_name_.find(file.filename()); named != paths_by_name_.end())
    std::ranges::for_each(named->second, add);
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& place) { return place.first; });

  std::vector<fs::path> places;
  places.reserve(ranked.size());
  for (auto& [parts, place] : ranked) places.emplace_back(std::move(place));
  return places;
}

}  // namespace sonde::prof
