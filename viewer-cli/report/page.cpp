#include "viewer-cli/report/page.hpp"

#include <map>
#include <set>
#include <utility>

namespace sonde::viewer {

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
  std::map<Priority, int> sizes;
  for (const Priority& priority : priorities_) ++sizes[priority];
  std::set<Priority> kept;
  int room = terminal_.height - lines_that_follow;
  for (const auto& [priority, size] : sizes) {
    if (size > room && priority.need != Need::always) break;  // a later row may need this one's heading
    kept.insert(priority);
    room -= size;
  }
  for (std::size_t index = 0; index < lines_.size(); ++index) {
    if (kept.contains(priorities_[index])) add(lines_[index]);
  }
}

}  // namespace sonde::viewer
