#include "viewer-cli/text/fit.hpp"

#include <map>

namespace sonde::viewer {

Lines fit(Lines lines, const std::vector<Extra>& extras, std::size_t height) {
  std::map<int, std::size_t> sizes;  // by priority
  std::size_t used = lines.size();
  for (const Extra& extra : extras) {
    sizes[extra.priority] += extra.end - extra.begin;
    used -= extra.end - extra.begin;
  }
  std::vector<bool> is_left_out(lines.size());
  for (const auto& [priority, size] : sizes) {
    const bool has_room = used + size <= height;
    used += has_room ? size : 0;
    for (const Extra& extra : extras) {
      if (has_room || extra.priority != priority) continue;
      for (std::size_t index = extra.begin; index < extra.end; ++index) is_left_out[index] = true;
    }
  }
  Lines kept;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (!is_left_out[index]) kept.push_back(std::move(lines[index]));
  }
  return kept;
}

}  // namespace sonde::viewer
