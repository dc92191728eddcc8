#include "viewer-cli/text/output.hpp"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <utility>

#include "common/environment.hpp"
#include "common/text.hpp"
#include "viewer-cli/text/ticker.hpp"

namespace sonde::viewer {

Output::Output(const std::filesystem::path& path) : file_(path), is_standard_(path == "-") {}

Output::~Output() = default;

void Output::show_progress(std::string label) { ticker_ = std::make_unique<Ticker>(std::move(label)); }

void Output::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() < 65536) return;
  if (is_standard_) ticker_.reset();
  file_.write(buffer_);
  buffer_.clear();
}

void Output::finish() {
  ticker_.reset();
  file_.write(std::exchange(buffer_, {}));
  file_.finish();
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
