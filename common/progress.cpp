#include "common/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace sonde {

using namespace std::chrono_literals;

Progress::Progress(std::string label, std::uint64_t total, bool enabled)
    : label_(std::move(label)),
      total_(total),
      enabled_(enabled && total > 0 && isatty(STDERR_FILENO) != 0),
      next_draw_(std::chrono::steady_clock::now() + 500ms) {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void Progress::advance(std::uint64_t amount) {
  if (!enabled_) return;
  const std::scoped_lock lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + 100ms;
  drawn_ = true;
  constexpr std::uint64_t width = 30;
  const std::string bar(done_ * width / total_, '#');
  std::fputs(fmt::format("\r{} [{:<{}}] {:3}%\x1b[K", label_, bar, width, done_ * 100 / total_).c_str(),
             stderr);
}

}  // namespace sonde
