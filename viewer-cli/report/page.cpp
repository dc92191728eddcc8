#include "viewer-cli/report/page.hpp"

#include <set>
#include <utility>

namespace sonde::viewer {
namespace {

// A section that is left out takes its empty line with it.
Lines lines_up_to(Priority last, const Lines& lines, const std::vector<Priority>& priorities) {
  Lines kept;
  bool wants_gap = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (priorities[index] > last) continue;
    const bool is_gap = priorities[index].need == Need::gap;
    if (std::exchange(wants_gap, is_gap) && !is_gap) kept.emplace_back();
    if (!is_gap) kept.push_back(lines[index]);
  }
  return kept;
}

}  // namespace

void Page::add(const Line& line, Priority priority) {
  after_gap_ = line.width() == 0;
  if (output_ != nullptr && !is_fitted_) return output_->write(encode(line, terminal_) + "\n");
  lines_.push_back(line);
  priorities_.push_back(priority);
}

void Page::add(const Lines& lines, Priority priority) {
  for (const Line& line : lines) add(line, priority);
}

void Page::gap() {
  if (!after_gap_) add(Line(), {Need::gap});
}

void Page::heading(std::string_view text) {
  gap();
  add(Line(text, Style::heading).cut_to(limit()));
}

void Page::finish() {
  constexpr int lines_that_follow = 2;  // the shell's prompt, and after `sonde profile` a hint
  if (!std::exchange(is_fitted_, false)) return;
  Lines fitting;
  for (const Priority& last : std::set(priorities_.begin(), priorities_.end())) {
    Lines lines = lines_up_to(last, lines_, priorities_);
    // What follows stays out too, since a later row may need this one's heading.
    if (std::ssize(lines) > terminal_.height - lines_that_follow && last.need != Need::always) break;
    fitting = std::move(lines);
  }
  add(fitting);
}

}  // namespace sonde::viewer
