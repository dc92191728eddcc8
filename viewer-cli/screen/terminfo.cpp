#include "viewer-cli/screen/terminfo.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

#include "common/environment.hpp"
#include "common/files.hpp"
#include "common/installation.hpp"

namespace sonde::viewer {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> description_folders() {
  std::vector<fs::path> folders{variable("TERMINFO"), variable("HOME") + "/.terminfo"};
  std::istringstream more(variable("TERMINFO_DIRS") + ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo");
  for (std::string folder; std::getline(more, folder, ':');) folders.emplace_back(folder);
  folders.push_back(installation_root() / "share/sonde/terminfo");
  return folders;
}

}  // namespace

bool show_ncurses_the_description() {
  const std::string name = variable("TERM");
  if (name.empty() || name.find('/') != std::string::npos) return false;
  for (const fs::path& folder : description_folders()) {
    const fs::path file = folder / name.substr(0, 1) / name;
    if (std::error_code ignored; folder.empty() || !fs::is_regular_file(file, ignored)) continue;
    // TERMINFO may hold a description in place of a folder's name.
    std::string value = "hex:";
    for (const unsigned char byte : read_file(file)) value += fmt::format("{:02X}", byte);
    return setenv("TERMINFO", value.c_str(), 1) == 0;
  }
  return false;
}

}  // namespace sonde::viewer
