// -R OLD=NEW: what was under the one path is now under the other.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sonde::structure {

struct Replacement {
  std::filesystem::path from, to;
  std::string as_given;
};

// A backslash keeps an equals sign inside a path, as it does for HPCToolkit's tools. Throws Error.
Replacement parse_replacement(const std::string& text);

// The places to which `path` has moved, by the replacements that match whole leading components of it,
// the longest match first.
std::vector<std::filesystem::path> replaced_paths(const std::vector<Replacement>& replacements,
                                                  const std::filesystem::path& path);

}  // namespace sonde::structure
