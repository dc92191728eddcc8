#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/files.hpp"
#include "common/scratch.hpp"

namespace sonde {

// The one way to write a file. It appears whole, at `finish`, or not at all, and has the mode and group of
// what it replaces. A symbolic link stays and leads to the new file.
//
// A stream is written in place: `-` for standard output, a device, a pipe, or an open file such as
// /dev/stdout.
class OutputFile {
 public:
  enum class Readers { as_usual, user_only };

  // Throws at once if the file cannot be written.
  explicit OutputFile(const std::filesystem::path& path, Readers readers = Readers::as_usual);

  void write(std::string_view bytes);
  void finish();

 private:
  std::string name_;
  std::filesystem::path target_;
  std::optional<ScratchPath> temporary_;
  Descriptor file_;
};

// Whether writing to `path` would take the place of a file.
bool replaces_a_file(const std::filesystem::path& path);

// Where `path` leads, whether or not something is there yet.
std::filesystem::path follow_links(const std::filesystem::path& path);

}  // namespace sonde
