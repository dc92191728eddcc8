#pragma once

#include <filesystem>
#include <string_view>

namespace sonde::testing {

std::filesystem::path source_path(std::string_view relative);

// A path in the reference material ($SONDE_SHARED, or `shared` beside the checkout). Users have none, so a
// test that needs it skips when the path does not exist.
std::filesystem::path shared_path(std::string_view relative);

// A new, empty directory that goes away with this object.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace sonde::testing
