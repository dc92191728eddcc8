// Which file, if any, has the text that a source's name stood for when the program was built. No text is
// better than the wrong one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "prof-db/merge/context_tree.hpp"

namespace sonde::prof {

struct SourceChoice {
  // A file is `disturbed` if it may have been replaced, but looks as it should.
  enum class Outcome : std::uint8_t { found, missing, changed, disturbed, ambiguous };
  Outcome outcome = Outcome::missing;
  std::filesystem::path path;  // the file that was found, or one that was not taken
};

// `labels` are those that name the file.
SourceChoice choose_source(const Settings& settings, const std::filesystem::path& file,
                           const SourceOrigin& origin, const std::vector<const Label*>& labels);

}  // namespace sonde::prof
