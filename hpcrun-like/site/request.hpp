// What a site has asked for, as the variable SONDE_AUTO holds it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde::site {

struct Request {
  std::string directory;             // absolute
  std::vector<std::string> options;  // of `sonde run`

  std::string text() const;
  static Request from_text(std::string_view text);
};

// The cause and the remedy if this user's jobs cannot be measured into the directory, or empty.
std::string obstacle_in(const std::string& directory);

}  // namespace sonde::site
