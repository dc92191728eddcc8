#pragma once

// Which code of two runs is the same. Addresses and line numbers change with every edit, so functions are
// matched by name, file and order in the file, and loops by their order and nesting in their function. For
// code that has no name or no line, see unnamed_code.hpp, and for lines, line_matching.hpp.

#include <array>
#include <span>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

using Runs = std::span<const Analysis* const>;
// The earlier first.
using RunPair = std::array<const Analysis*, 2>;

// What one run's sites have become.
struct MatchedSites {
  std::vector<SiteId> merged;  // in Matching::sites; the root for a line that is not matched
  // Whether the other run may hold the same code in a form that cannot be recognised.
  std::vector<bool> is_vague;

  // A vague node counts for its parent, unless a path enters its binary there.
  bool passes_over(const CallTree& tree, Node node) const;
};

struct Matching {
  std::vector<Site> sites{Site{}};  // where the first two runs both have one, the second's
  std::vector<MatchedSites> runs;

  SiteId adopt(Site site, std::size_t run);
};

enum class Detail : bool { loops, own_lines };

// Of two runs or more. Each is matched with the one before it.
Matching match_sites(Runs runs, Detail detail);

}  // namespace sonde::viewer
