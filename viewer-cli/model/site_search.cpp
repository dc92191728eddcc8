#include "viewer-cli/model/site_search.hpp"

#include <algorithm>
#include <map>

namespace sonde::viewer {
namespace {

class FrameSearch {
 public:
  FrameSearch(const Pattern& pattern, bool by_paths)
      : pattern_(pattern),
        directory_(pattern.text().find('/') != std::string::npos ? pattern
                                                                 : Pattern("(^|/)(" + pattern.text() + ")/")),
        by_paths_(by_paths) {}

  bool matches(const Site& site) {
    if (!is_frame(site.kind) || site.kind == Kind::root) return false;
    const std::string name = site.short_name();
    return pattern_.matches(name) || (site.name != name && pattern_.matches_literally(site.name)) ||
           (by_paths_ && (matches_path(site.module) || matches_path(site.file)));
  }

 private:
  bool matches_path(std::string_view path) {
    if (path.empty()) return false;
    const auto [known, is_new] = paths_.try_emplace(path.data());
    if (is_new) known->second = pattern_.matches(base_name(path)) || directory_.matches(path);
    return known->second;
  }

  Pattern pattern_, directory_;
  bool by_paths_;
  std::map<const char*, bool> paths_;  // many sites share each
};

}  // namespace

std::vector<bool> frames_matching(std::span<const Site> sites, const Pattern& pattern, bool by_paths) {
  FrameSearch matcher(pattern, by_paths);
  std::vector<bool> matches(sites.size());
  for (std::size_t index = 0; index < sites.size(); ++index) matches[index] = matcher.matches(sites[index]);
  return matches;
}

bool matches_any_frame(std::span<const Site> sites, const Pattern& pattern) {
  FrameSearch matcher(pattern, /*by_paths=*/true);
  return std::ranges::any_of(sites, [&](const Site& site) { return matcher.matches(site); });
}

}  // namespace sonde::viewer
