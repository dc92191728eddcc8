// Named regions as frames in the call path.
//
// A region hangs under the call that opened it, so it is one node however many lines it spans. Beneath it go
// the frames of a sample from the point where its path parts from that call's.
#pragma once

#include "hpcrun-like/store/profile.hpp"

namespace sonde::runtime {

// One thread's open regions. All-zero memory is valid.
class Regions {
 public:
  using Frames = std::span<const unwind::Frame>;

  void push(std::uint32_t name, Frames opened_at);
  void pop();
  // In place of all that are open, one that stays open.
  void start_within(std::uint32_t name, Frames opened_at);
  bool empty() const { return depth_ == 0; }
  void clear() { depth_ = lasting_ = too_deep_ = placed_ = 0; }

  // The profile has been reset.
  void forget_items() { placed_ = 0; }

  // The node for a whole path that starts at `entry`.
  Item place(Profile& profile, Item entry, Frames frames) {
    return depth_ == 0 ? profile.descend(entry, frames) : place_in_regions(profile, entry, frames);
  }

  // The node of the region that was opened last.
  Item innermost(Profile& profile, Item entry) { return place(profile, entry, {}); }

 private:
  struct Region {
    std::uint32_t name;
    std::uint32_t first_frame;
    std::uint32_t frame_count;
    Item item;
  };

  static constexpr std::uint32_t max_depth = 64;
  static constexpr std::uint32_t max_frames = 4096;

  Frames frames_of(const Region& region) const { return {frames_ + region.first_frame, region.frame_count}; }
  Item place_in_regions(Profile& profile, Item entry, Frames frames);
  Item place_under(Profile& profile, Item entry, std::uint32_t depth, Frames frames);

  std::uint32_t depth_;
  std::uint32_t lasting_;   // regions that cannot be closed
  std::uint32_t too_deep_;  // regions that are open and were not kept
  std::uint32_t placed_;    // regions that have their node; the first sample inside one makes it
  Region regions_[max_depth];
  unwind::Frame* frames_;  // made when the first is opened
};

}  // namespace sonde::runtime
