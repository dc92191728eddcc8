#pragma once

#include <vector>

#include "viewer-cli/report/table.hpp"
#include "viewer-cli/text/output.hpp"

namespace sonde::viewer {

// Lines of a text report, or of a tab of the screen.
class Page {
 public:
  explicit Page(const Terminal& terminal) : terminal_(terminal) {}  // keeps them, for `lines()`
  Page(Output& output, const Terminal& terminal) : output_(&output), terminal_(terminal) {}

  void add(const Line& line, Priority priority = {});
  void add(const Lines& lines, Priority priority = {});
  // An empty line, unless it is the first or follows another.
  void gap();
  void heading(std::string_view text);

  // Holds later lines back until `finish`, which drops those that the terminal has no room for.
  void fit_to_terminal() { is_fitted_ = output_ != nullptr && terminal_.height > 0; }
  void finish();

  int width() const { return terminal_.width; }
  // The most that a line should take. A file has room for whole names.
  int limit() const { return terminal_.wraps ? terminal_.width : 100000; }
  bool has_colour() const { return terminal_.colours > 0; }
  Lines& lines() { return lines_; }

 private:
  Output* output_ = nullptr;
  Terminal terminal_;
  Lines lines_;
  std::vector<Priority> priorities_;
  bool after_gap_ = true;
  bool is_fitted_ = false;
};

}  // namespace sonde::viewer
