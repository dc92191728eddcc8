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
  Output() = default;  // keeps the text, for `text()`
  // "-" is standard output. A file is written under a temporary name until `finish`.
  explicit Output(const std::filesystem::path& path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view bytes);
  void finish();
  const std::string& text() const { return buffer_; }

 private:
  void flush();

  std::string buffer_;
  std::FILE* stream_ = nullptr;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

// Lines of a text report.
class Page {
 public:
  Page(Output& output, const Terminal& terminal) : output_(output), terminal_(terminal) {}

  void add(const Line& line) { output_.write(encode(line, terminal_) + "\n"); }
  void add(const Lines& lines) {
    for (const Line& line : lines) add(line);
  }
  int width() const { return terminal_.width; }
  // The most that a line should take. A file has room for whole names.
  int limit() const { return terminal_.wraps ? terminal_.width : 100000; }

 private:
  Output& output_;
  Terminal terminal_;
};

// What standard output can show, going by the device, the locale, TERM, COLUMNS and NO_COLOR.
Terminal detect_terminal();

}  // namespace sonde::viewer
