#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace sonde {

// A bar on standard error, if that is a terminal and the work has lasted half a second. Thread-safe.
class Progress {
 public:
  Progress(std::string label, std::uint64_t total, bool enabled = true);
  ~Progress();

  void advance(std::uint64_t amount = 1);

 private:
  std::string label_;
  std::uint64_t total_;
  bool enabled_;
  std::mutex mutex_;
  std::uint64_t done_ = 0;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace sonde
