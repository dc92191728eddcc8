#pragma once

#include <span>
#include <vector>

#include "viewer-cli/model/call_tree.hpp"
#include "viewer-cli/model/pattern.hpp"

namespace sonde::viewer {

// For each site, whether it is a frame whose name matches. `by_paths` adds those whose source file or binary
// does, or a directory of either. A directory has to match whole, or `solve` would take all of ~/solver. A
// pattern with a slash is sought in the whole path.
std::vector<bool> frames_matching(std::span<const Site> sites, const Pattern& pattern, bool by_paths);
// By name or by path.
bool matches_any_frame(std::span<const Site> sites, const Pattern& pattern);

}  // namespace sonde::viewer
