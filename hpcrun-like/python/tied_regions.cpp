#include "hpcrun-like/python/tied_regions.hpp"

#include <algorithm>
#include <atomic>

#include "hpcrun-like/base/system.hpp"

namespace sonde::python {
namespace {

using unwind::Address;

struct Slot {
  std::atomic<Address> frame;
  TiedRegion region;
};

constexpr Address being_filled = 1;
constexpr unsigned bucket_bits = 12;
using Bucket = Slot[2 * most_regions_per_frame];

std::atomic<Bucket*> buckets = nullptr;  // made when the first region is tied

std::span<Slot> bucket_of(Address frame) {
  Bucket* all = buckets;
  if (all == nullptr) return {};
  return all[frame * 0x9e3779b97f4a7c15 >> (64 - bucket_bits)];
}

std::size_t count_regions(Address frame) {
  return std::ranges::count_if(bucket_of(frame), [frame](const Slot& slot) { return slot.frame == frame; });
}

void make_buckets() {
  constexpr std::size_t size = sizeof(Bucket) << bucket_bits;
  auto* made = static_cast<Bucket*>(runtime::map_memory(size));
  if (Bucket* none = nullptr; made != nullptr && !buckets.compare_exchange_strong(none, made))
    runtime::unmap_memory(made, size);
}

}  // namespace

bool tie_region(Address frame, std::uint32_t name, std::uint32_t line) {
  if (buckets == nullptr) make_buckets();
  const std::size_t depth = count_regions(frame);
  if (depth == most_regions_per_frame) return false;
  for (Slot& slot : bucket_of(frame)) {
    if (Address free = 0; !slot.frame.compare_exchange_strong(free, being_filled)) continue;
    slot.region = {name, static_cast<std::uint32_t>(depth), line};
    slot.frame = frame;
    return true;
  }
  return false;
}

bool has_tied_regions() { return buckets != nullptr; }

void untie_region(Address frame) {
  const std::size_t count = count_regions(frame);
  for (Slot& slot : bucket_of(frame)) {
    if (slot.frame == frame && slot.region.depth + 1U == count) slot.frame = 0;
  }
}

std::span<const TiedRegion> regions_tied_to(Address frame, TiedRegion (&room)[most_regions_per_frame]) {
  std::size_t count = 0;
  for (const Slot& slot : bucket_of(frame)) {
    if (slot.frame != frame) continue;
    room[most_regions_per_frame - 1 - slot.region.depth] = slot.region;
    ++count;
  }
  return std::span(room).last(std::min(count, most_regions_per_frame));
}

}  // namespace sonde::python
