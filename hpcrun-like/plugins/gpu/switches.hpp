// When measurement was switched on and off. Programs do that from any thread, and from signal handlers.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <vector>

#include "hpcrun-like/plugins/gpu/origin.hpp"

namespace sonde::gpu {

class Switches {
 public:
  // Takes no lock. True if it is time that they were read.
  bool push(bool is_on, std::uint64_t now_ns);

  // The rest is for the recorder.
  void drain();
  bool was_on(std::uint64_t time_ns) const;
  std::size_t held() const { return measured_.size(); }

  // The stretches before that time in which it was on.
  std::vector<Interval> measured_until(std::uint64_t time_ns) const;
  void forget_until(std::uint64_t time_ns);

 private:
  static constexpr std::uint64_t capacity = 16384;

  std::atomic<std::uint64_t> written_ = 0;
  std::uint64_t read_ = 0;
  std::deque<Interval> measured_;              // the last has no end while measurement is on
  std::atomic<std::uint64_t> ring_[capacity];  // twice the time, plus one for on; 0 once read
};

}  // namespace sonde::gpu
