// A thread's samples since a plug-in last took them. Whoever holds the thread may use them.
#pragma once

#include <cstdint>
#include <span>

#include "hpcrun-like/store/item.hpp"

namespace sonde::runtime {

class RecentSamples {
 public:
  struct Sample {
    std::uint64_t time_ns;  // since 1970
    std::uint64_t weight_ns;
    Item item;
    bool is_blocked;
  };

  static constexpr std::uint32_t capacity = 256;

  // When there are too many, each stands for the next as well, and later ones for as much.
  void add(const Sample& sample) {
    if (count_ > 0 && samples_[count_ - 1].weight_ns + sample.weight_ns / 2 < least_weight_ns_) {
      samples_[count_ - 1].weight_ns += sample.weight_ns;
      return;
    }
    if (count_ >= limit_) join_pairs();
    samples_[count_++] = sample;
  }

  std::span<const Sample> all() const { return {samples_, count_}; }
  void clear() { least_weight_ns_ = count_ = 0; }

  // An even number up to `capacity`. Only while there are none.
  void set_limit(std::uint32_t limit) { limit_ = limit; }

 private:
  void join_pairs() {
    std::uint64_t total_ns = 0;
    count_ = limit_ / 2;
    for (std::size_t pair = 0; pair < count_; ++pair) {
      const std::uint64_t weight_ns = samples_[2 * pair].weight_ns + samples_[2 * pair + 1].weight_ns;
      samples_[pair] = samples_[2 * pair];
      total_ns += samples_[pair].weight_ns = weight_ns;
    }
    least_weight_ns_ = total_ns / (limit_ / 2);
  }

  std::uint32_t count_ = 0;
  std::uint32_t limit_ = capacity;
  std::uint64_t least_weight_ns_ = 0;
  Sample samples_[capacity];
};

}  // namespace sonde::runtime
