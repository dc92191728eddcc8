// Which allocations to follow.
//
// A thread's small allocations are laid end to end and cut into stretches of one period, and one byte of each
// stretch is drawn at random. An allocation weighs a period for each drawn byte that it holds. Every byte has
// the same chance, so the expected weight is exactly the size, whatever the pattern of allocations. Integers
// only: the program may trap floating-point errors.
#pragma once

#include <cstdint>

namespace sonde::runtime::memory {

class Sampler {
 public:
  // The common case. If it says no, `weigh` decides.
  bool skips(std::uint64_t size) {
    if (size > before_next_) return false;
    before_next_ -= size;
    return true;
  }

  // For an allocation that is followed whatever the draw. So every allocation changes the sampler.
  void pass_over() { ++passed_over_; }
  bool operator==(const Sampler&) const = default;

  bool is_seeded() const { return random_ != 0; }
  void seed(std::uint64_t seed, std::uint64_t period) {
    random_ = seed | 1;
    before_next_ = rest_of_stretch_ = 0;
    draw(period);
  }

  std::uint64_t weigh(std::uint64_t size, std::uint64_t period) {
    std::uint64_t weight = 0;
    for (; before_next_ < size; weight += period) draw(period);
    before_next_ -= size;
    return weight;
  }

  // How many allocations of that size a weight stands for, rounded without bias.
  std::uint64_t count_for(std::uint64_t weight, std::uint64_t size) { return (weight + below(size)) / size; }

 private:
  void draw(std::uint64_t period) {
    const std::uint64_t offset = below(period);
    before_next_ += rest_of_stretch_ + offset;
    rest_of_stretch_ = period - offset;
  }

  // SplitMix64, with an even step that keeps the state odd.
  std::uint64_t below(std::uint64_t limit) {
    std::uint64_t mixed = random_ += 2 * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (mixed ^ mixed >> 31) % limit;
  }

  std::uint64_t before_next_ = 0;  // bytes before the next that is drawn
  std::uint64_t rest_of_stretch_ = 0;
  std::uint64_t random_ = 0;
  std::uint64_t passed_over_ = 0;
};

}  // namespace sonde::runtime::memory
