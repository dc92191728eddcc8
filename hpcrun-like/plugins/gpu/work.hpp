// The operations that a device has reported, until the horizon has passed them.
#pragma once

#include <vector>

#include "hpcrun-like/plugins/gpu/stream.hpp"

namespace sonde::gpu {

struct Work {
  Interval time;
  Stream* stream;  // null if it was launched while measurement was off
  Item item;
  Origin origin;
  bool is_kernel;
  bool is_communication = false;
  bool is_blocking_copy = false;
  bool is_traced = false;
};

// Walks through work that is in order of its starts, keeping what may overlap the stretch in hand.
class Sweep {
 public:
  explicit Sweep(const std::vector<Work>& work) : next_(work.begin()), end_(work.end()) {}

  // Stretches come in order of their starts.
  const std::vector<const Work*>& during(const Interval& time) {
    for (; next_ != end_ && next_->time.start_ns < time.end_ns; ++next_) running_.push_back(&*next_);
    std::erase_if(running_, [&](const Work* work) { return work->time.end_ns <= time.start_ns; });
    return running_;
  }

 private:
  std::vector<Work>::const_iterator next_, end_;
  std::vector<const Work*> running_;
};

}  // namespace sonde::gpu
