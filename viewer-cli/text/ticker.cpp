#include "viewer-cli/text/ticker.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <system_error>
#include <utility>

namespace sonde::viewer {
namespace {

void tick(const std::stop_token& stop, const std::string& label) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any woken;
  int seconds = 0;
  while (!woken.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); }))
    std::fputs(fmt::format("\r{}: {} s\x1b[K", label, ++seconds).c_str(), stderr);
  if (seconds > 0) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

Ticker::Ticker(std::string label) {
  if (isatty(STDERR_FILENO) == 0) return;
  try {
    thread_ = std::jthread(tick, std::move(label));
  } catch (const std::system_error&) {
    return;  // a login node may allow no more threads, and the work can do without this one
  }
}

}  // namespace sonde::viewer
