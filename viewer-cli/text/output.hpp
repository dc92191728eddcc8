#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/output_file.hpp"
#include "viewer-cli/text/line.hpp"

namespace sonde::viewer {

// Where results go, as they are made. Views of a large database do not fit in memory whole.
class Output {
 public:
  explicit Output(const std::filesystem::path& path) : file_(path) {}

  void write(std::string_view bytes);
  void finish();

 private:
  OutputFile file_;
  std::string buffer_;
};

// What standard output can show, going by the device, the locale, TERM, COLUMNS and NO_COLOR.
Terminal detect_terminal();

}  // namespace sonde::viewer
