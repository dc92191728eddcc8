#include "hpcrun-like/plugins/cuda/buffers.hpp"

#include <algorithm>
#include <utility>

#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/runtime/device_api.hpp"

namespace sonde::cuda {

std::span<std::uint8_t> Buffers::lend() {
  const std::lock_guard locked(lock_);
  auto* bytes = lent_bytes_ + filled_bytes_ < budget ? new (std::nothrow) std::uint8_t[next_size_] : nullptr;
  if (bytes == nullptr) return {};
  lent_bytes_ += next_size_;
  lent_at_ns_[bytes] = sonde_runtime_now_ns();
  return {bytes, next_size_};
}

// CUPTI keeps a buffer while any record in it is unfinished, so on a busy device it returns only full ones.
// The size therefore follows the rate of records: what a kill can lose is then a short while's.
bool Buffers::take_back(std::uint8_t* bytes, std::size_t size, std::size_t used) {
  constexpr std::uint64_t wanted_life_ns = 100'000'000;
  const std::lock_guard locked(lock_);
  const auto lent = lent_at_ns_.find(bytes);
  if (lent == lent_at_ns_.end()) return false;
  const std::uint64_t life_ns = sonde_runtime_now_ns() - lent->second;
  if (used > size / 2 && life_ns < wanted_life_ns) next_size_ = std::min(2 * size, largest);
  if (used < size / 8 || life_ns > 4 * wanted_life_ns) next_size_ = std::max(size / 2, smallest);
  lent_bytes_ -= size;
  filled_bytes_ += size;
  filled_.push_back({std::unique_ptr<std::uint8_t[]>(bytes), used});
  return filled_bytes_ >= largest;
}

std::vector<Buffers::Filled> Buffers::take_filled() {
  const std::lock_guard locked(lock_);
  for (const Filled& filled : filled_) lent_at_ns_.erase(filled.bytes.get());
  filled_bytes_ = 0;
  return std::exchange(filled_, {});
}

std::optional<std::uint64_t> Buffers::oldest_ns() {
  const std::lock_guard locked(lock_);
  std::optional<std::uint64_t> oldest;
  for (const auto& [bytes, time_ns] : lent_at_ns_) oldest = std::min(oldest.value_or(time_ns), time_ns);
  return oldest;
}

std::size_t Buffers::lent_bytes() {
  const std::lock_guard locked(lock_);
  return lent_bytes_;
}

// Not from the heap, which may have run out.
std::span<std::uint8_t> Buffers::lend_scrap() {
  auto* bytes = static_cast<std::uint8_t*>(runtime::map_memory(scrap_size));
  return {bytes, bytes != nullptr ? scrap_size : 0};
}

void Buffers::discard_scrap(std::uint8_t* bytes) { runtime::unmap_memory(bytes, scrap_size); }

}  // namespace sonde::cuda
