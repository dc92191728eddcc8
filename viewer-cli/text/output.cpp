#include "viewer-cli/text/output.hpp"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <utility>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"

namespace sonde::viewer {

Output::Output(const std::filesystem::path& path) : stream_(stdout), path_(path) {
  if (path == "-") {
    path_ = "standard output";
    return;
  }
  // A rename would replace a device or a pipe, such as /dev/stdout, instead of writing to it.
  std::error_code ignored;
  if (!exists(path, ignored) || is_regular_file(symlink_status(path, ignored)))
    temporary_ = temporary_name(path);
  stream_ = std::fopen((temporary_.empty() ? path : temporary_).c_str(), "we");
  if (stream_ == nullptr) throw system_error("cannot write " + path.string(), errno);
}

Output::~Output() {
  if (stream_ != nullptr && stream_ != stdout) std::fclose(stream_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void Output::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= 65536) flush();
}

void Output::flush() {
  if (std::fwrite(buffer_.data(), 1, buffer_.size(), stream_) != buffer_.size()) {
    throw system_error("cannot write to " + path_.string(), errno);
  }
  buffer_.clear();
}

void Output::finish() {
  flush();
  std::FILE* stream = std::exchange(stream_, nullptr);
  if ((stream == stdout ? std::fflush(stream) : std::fclose(stream)) != 0 ||
      (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0)) {
    throw system_error("cannot write to " + path_.string(), errno);
  }
  temporary_.clear();
}

void Page::add(const Line& line) {
  after_gap_ = line.width() == 0;
  if (output_ != nullptr) {
    output_->write(encode(line, terminal_) + "\n");
  } else {
    lines_.push_back(line);
  }
}

void Page::add(const Lines& lines) {
  for (const Line& line : lines) add(line);
}

void Page::heading(std::string_view text) {
  if (!after_gap_) add(Line());
  add(Line(text, Style::heading).cut_to(limit()));
}

Terminal detect_terminal() {
  Terminal terminal;
  std::setlocale(LC_CTYPE, "");
  terminal.ascii = std::string_view(nl_langinfo(CODESET)) != "UTF-8";
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  terminal.wraps = is_terminal;
  const std::string kind = variable("TERM");
  if (is_terminal && variable("NO_COLOR").empty() && !kind.empty() && kind != "dumb" &&
      !kind.starts_with("vt")) {
    terminal.colours = kind.find("256color") != kind.npos || !variable("COLORTERM").empty() ? 256 : 8;
  }
  winsize size{};
  if (is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) terminal.height = size.ws_row;
  if (const auto columns = parse_unsigned(variable("COLUMNS"))) {
    terminal.width = static_cast<int>(std::clamp<std::uint64_t>(*columns, 40, 1000));
  } else if (size.ws_col > 0) {
    terminal.width = std::max<int>(size.ws_col, 40);
  }
  return terminal;
}

}  // namespace sonde::viewer
