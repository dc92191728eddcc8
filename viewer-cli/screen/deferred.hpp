#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <optional>
#include <thread>
#include <utility>

namespace sonde::viewer {

// Work that may be slow, done on another thread so that keys are never kept waiting. Only the newest request
// counts. Nobody waits for a thread that is no longer wanted, so the work must own all that it uses.
template <class Result>
class Deferred {
 public:
  void request(std::function<Result()> work) {
    next_ = std::move(work);
    if (!running_.valid()) start();
  }
  bool is_busy() const { return next_ || running_.valid(); }

  // The result, once, if it comes in time. Throws what the work has thrown.
  std::optional<Result> take(std::chrono::milliseconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (is_busy()) {
      if (running_.valid() && running_.wait_until(deadline) != std::future_status::ready) break;
      if (!next_) return running_.get();
      start();
    }
    return std::nullopt;
  }

 private:
  void start() {
    std::packaged_task<Result()> task(std::exchange(next_, nullptr));
    running_ = task.get_future();
    std::thread(std::move(task)).detach();
  }

  std::function<Result()> next_;
  std::future<Result> running_;
};

// Short enough not to be felt, and long enough that small databases never show work in progress.
constexpr std::chrono::milliseconds brief_wait{15};
// For a key that was typed ahead, and means nothing until the work is done.
constexpr std::chrono::hours until_done{24};

}  // namespace sonde::viewer
