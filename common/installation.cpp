#include "common/installation.hpp"

namespace sonde {

namespace fs = std::filesystem;

std::string_view version() { return SONDE_VERSION; }

fs::path installation_root() {
  static const fs::path directory = fs::read_symlink("/proc/self/exe").parent_path();
  const bool is_tool = directory.string().ends_with("/" SONDE_TOOL_DIR);
  return is_tool ? directory.parent_path().parent_path() : directory.parent_path();
}

fs::path tool_path(std::string_view name) { return installation_root() / SONDE_TOOL_DIR / name; }

fs::path library_path(std::string_view name) { return installation_root() / SONDE_LIBRARY_DIR / name; }

}  // namespace sonde
