#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/output_file.hpp"
#include "viewer-cli/text/line.hpp"

namespace sonde::viewer {

class Ticker;

// Where results go, as they are made. Views of a large database do not fit in memory whole.
class Output {
 public:
  explicit Output(const std::filesystem::path& path);
  ~Output();

  // Until a file is whole, or standard output begins.
  void show_progress(std::string label);
  void write(std::string_view bytes);
  void finish();

 private:
  OutputFile file_;
  bool is_standard_;
  std::string buffer_;
  std::unique_ptr<Ticker> ticker_;
};

// What standard output can show, going by the device, the locale, TERM, COLUMNS and NO_COLOR.
Terminal detect_terminal();

}  // namespace sonde::viewer
