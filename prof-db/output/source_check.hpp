// Whether a text is the one that was compiled. Its name does not prove that, and its time only where it has
// not been copied. But the profile knows a little of the text: which function begins on which line, and which
// lines hold code.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "prof-db/input/input.hpp"

namespace sonde::prof {

struct Agreement {
  unsigned functions = 0;  // that have a name to look for
  unsigned confirmed = 0;  // of those, on their line
  unsigned misplaced = 0;  // functions that are on another line, and code on lines that are blank
  bool is_too_short = false;

  // Macros and generators make up names, so one that is absent says little.
  bool is_contradicted() const { return is_too_short || misplaced > confirmed; }
  bool is_confirmed() const { return !is_contradicted() && 2 * confirmed >= functions; }
};

// `labels` are those that name the file. Without declared lines, a function's is only that of its first code.
Agreement compare_source(std::string_view text, const std::vector<const Label*>& labels,
                         bool has_declared_lines);

}  // namespace sonde::prof
