#include "hpcrun-like/handler/regions.hpp"

#include "hpcrun-like/store/definitions.hpp"

namespace sonde::runtime {

void Regions::push(std::uint32_t name, Frames opened_at) {
  const std::uint32_t first =
      depth_ > 0 ? regions_[depth_ - 1].first_frame + regions_[depth_ - 1].frame_count : 0;
  const auto count = static_cast<std::uint32_t>(opened_at.size());
  if (frames_ == nullptr) frames_ = static_cast<unwind::Frame*>(map_memory(max_frames * sizeof *frames_));
  if (frames_ == nullptr || too_deep_ > 0 || name == no_id || depth_ == max_depth ||
      first + count > max_frames) {
    ++too_deep_;
    return;
  }
  std::ranges::copy(opened_at, frames_ + first);
  regions_[depth_++] = {name, first, count, Item::lost};
}

void Regions::pop() {
  if (too_deep_ > 0) {
    --too_deep_;
  } else if (depth_ > lasting_) {
    placed_ = std::min(placed_, --depth_);
  }
}

void Regions::start_within(std::uint32_t name, Frames opened_at) {
  clear();
  push(name, opened_at);
  lasting_ = depth_;
}

// Places `frames` inside the outermost `depth` regions.
Item Regions::place_under(Profile& profile, Item entry, std::uint32_t depth, Frames frames) {
  if (depth == 0) return profile.descend(entry, frames);
  const Region& region = regions_[depth - 1];
  const Frames opened_at = frames_of(region);
  const auto parting = std::mismatch(frames.rbegin(), frames.rend(), opened_at.rbegin(), opened_at.rend(),
                                     [](const unwind::Frame& left, const unwind::Frame& right) {
                                       return left.address == right.address && left.module == right.module;
                                     });
  return profile.descend(region.item, frames.first(frames.rend() - parting.first));
}

Item Regions::place_in_regions(Profile& profile, Item entry, Frames frames) {
  for (; placed_ < depth_; ++placed_) {
    Region& region = regions_[placed_];
    const Item call = place_under(profile, entry, placed_, frames_of(region));
    region.item = profile.child(call, measurement::NodeKind::named, region.name);
    if (region.item == Item::lost) return Item::lost;
  }
  return place_under(profile, entry, depth_, frames);
}

}  // namespace sonde::runtime
