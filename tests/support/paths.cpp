#include "tests/support/paths.hpp"

#include "common/environment.hpp"
#include "common/scratch.hpp"

namespace sonde::testing {

namespace fs = std::filesystem;

fs::path source_path(std::string_view relative) { return fs::path(SONDE_SOURCE_DIR) / relative; }

fs::path shared_path(std::string_view relative) {
  const fs::path chosen = variable("SONDE_SHARED");
  return (chosen.empty() ? source_path("../shared") : chosen) / relative;
}

ScratchDirectory::ScratchDirectory() : path_(temporary_name(fs::temp_directory_path() / "sonde-test")) {
  fs::create_directory(path_);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace sonde::testing
