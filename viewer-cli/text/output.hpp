#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

#include "viewer-cli/text/line.hpp"

namespace sonde::viewer {

// Where results go, as they are made. Views of a large database do not fit in memory whole.
class Output {
 public:
  // "-" is standard output. A file is written under a temporary name until `finish`.
  explicit Output(const std::filesystem::path& path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view bytes);
  void finish();

 private:
  void flush();

  std::string buffer_;
  std::FILE* stream_ = nullptr;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

// Lines of a text report, or of a tab of the screen.
class Page {
 public:
  explicit Page(const Terminal& terminal) : terminal_(terminal) {}  // keeps them, for `lines()`
  Page(Output& output, const Terminal& terminal) : output_(&output), terminal_(terminal) {}

  void add(const Line& line);
  void add(const Lines& lines);
  // After an empty line, unless it is the first.
  void heading(std::string_view text);

  int width() const { return terminal_.width; }
  // 0 where the lines are not printed on a terminal.
  int height() const { return output_ != nullptr ? terminal_.height : 0; }
  // The most that a line should take. A file has room for whole names.
  int limit() const { return terminal_.wraps ? terminal_.width : 100000; }
  bool has_colour() const { return terminal_.colours > 0; }
  Lines& lines() { return lines_; }

 private:
  Output* output_ = nullptr;
  Terminal terminal_;
  Lines lines_;
  bool after_gap_ = true;
};

// What standard output can show, going by the device, the locale, TERM, COLUMNS and NO_COLOR.
Terminal detect_terminal();

}  // namespace sonde::viewer
