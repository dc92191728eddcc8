#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/scratch.hpp"

namespace sonde::prof {

// A hidden directory in which the database is built. It goes away unless it is committed.
//
// An output folder that exists stays where it is, with its mode, its group, the user's files and any shell
// that stands in it. Only the files that Sonde wrote are exchanged.
class Staging {
 public:
  enum class Existing { refuse, replace };

  // Throws at once if something is in the way.
  Staging(const std::filesystem::path& output, Existing existing);

  std::filesystem::path database() const { return *scratch_ / "database"; }
  std::filesystem::path scratch() const { return scratch_->path(); }

  // Returns a warning for each file of the user's that had to make way, under another name.
  std::vector<std::string> commit();

 private:
  void check_output() const;

  std::filesystem::path shown_, output_;
  Existing existing_;
  std::optional<ScratchDirectory> scratch_;
};

// Like create_directories, but it cannot bring `base` back once an interrupt has removed it.
void make_directories(const std::filesystem::path& base, const std::filesystem::path& relative);

}  // namespace sonde::prof
