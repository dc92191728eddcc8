#include "structure/replacement.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace sonde::structure {

namespace fs = std::filesystem;

Replacement parse_replacement(const std::string& text) {
  std::vector<std::string> sides(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.compare(at, 2, "\\=") == 0) {
      sides.back() += text[++at];
    } else if (text[at] == '=' && sides.size() == 1) {
      sides.emplace_back();
    } else {
      sides.back() += text[at];
    }
  }
  if (sides.size() != 2 || sides[0].empty() || sides[1].empty())
    throw Error("-R needs OLD=NEW, not '" + text + "'");
  return {sides[0], fs::absolute(sides[1]), text};
}

std::vector<fs::path> replaced_paths(const std::vector<Replacement>& replacements, const fs::path& path) {
  std::vector<std::pair<std::size_t, fs::path>> matches;
  for (const auto& [from, to, as_given] : replacements) {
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

}  // namespace sonde::structure
