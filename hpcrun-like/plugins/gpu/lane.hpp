// What a thread that uses the GPU does and when, on its way to the recorder.
//
// The thread writes, also from the signal handler, and takes no lock. Whoever holds the recorder reads.
#pragma once

#include <atomic>
#include <optional>

#include "hpcrun-like/plugins/gpu/idleness.hpp"
#include "hpcrun-like/plugins/gpu/launches.hpp"

namespace sonde::gpu {

struct Mark {
  enum class Kind : std::uint8_t {
    sample,    // `value` is its weight
    begin,     // of a timed call; `value` is its correlation, or 0
    nested,    // another call, inside that one
    prefetch,  // the call that has just begun asks for pages to be moved
    cancel,    // the call with this correlation has failed
    end,
  };

  Kind kind;
  Expect expect;
  bool is_blocking;
  bool is_ignored;
  std::uint32_t item;
  std::uint64_t time_ns;
  std::uint64_t value;
};

class Lane {
 public:
  static constexpr std::uint32_t capacity = 8192;

  explicit Lane(std::uint32_t profile) : profile_(profile) {}

  // For the thread.
  std::uint32_t room() const {
    return capacity - (written_.load(std::memory_order_relaxed) - read_.load(std::memory_order_acquire));
  }
  void push(const Mark& mark) {
    const std::uint32_t count = written_.load(std::memory_order_relaxed);
    marks_[count % capacity] = mark;
    written_.store(count + 1, std::memory_order_release);
  }
  void close() { is_closed_ = true; }

  // For the recorder. False once the thread has ended and all is read.
  bool drain(Launches& launches, HostActivity& host);

  // Hands over the part before `horizon_ns` of a call that has not ended. False if there is none.
  bool cut_open_call(std::uint64_t horizon_ns, HostActivity& host);

 private:
  void read(const Mark& mark, Launches& launches, HostActivity& host);

  std::uint32_t profile_;
  std::atomic<bool> is_closed_ = false;
  alignas(64) std::atomic<std::uint32_t> written_ = 0;
  alignas(64) std::atomic<std::uint32_t> read_ = 0;
  std::optional<Mark> open_call_;
  alignas(64) Mark marks_[capacity];  // left untouched until they are used
};

}  // namespace sonde::gpu
