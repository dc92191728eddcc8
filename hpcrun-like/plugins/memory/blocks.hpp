// The blocks of memory that -e MEMORY follows. All that most calls of malloc and free do is inline here.
#pragma once

#include <atomic>
#include <cstddef>

#include "hpcrun-like/plugins/memory/sampler.hpp"

namespace sonde::runtime::memory {

// Blocks of this size or more are all followed. It is 0 in exact mode, and until the start.
inline constinit std::uint64_t period = 0;
inline constinit thread_local Sampler sampler;

// How many followed blocks have an address with each hash. A count that reaches the limit stays there.
inline constinit std::atomic<std::uint8_t> followed_by_hash[1 << 16] = {};

inline std::atomic<std::uint8_t>& followed_like(const void* address) {
  const auto bits = reinterpret_cast<std::uintptr_t>(address);
  return followed_by_hash[static_cast<std::uint16_t>(bits >> 4 ^ bits >> 20)];
}

inline bool is_skipped(std::size_t size) { return size < period && sampler.skips(size); }
inline bool may_be_followed(const void* address) {
  return followed_like(address).load(std::memory_order_relaxed) != 0;
}

// For an allocation that was not skipped. `address` is null if it failed, and `function` is the allocator's.
void note_allocation(const void* address, std::size_t size, const void* function);

struct Site;
struct Block {
  Site* site = nullptr;  // null if the block is not followed
  std::uint64_t weight = 0;
};

// These come before the allocator frees the block, since another thread may then get its address.
void note_free(const void* address);
Block set_aside(const void* address);

// What came of a block that was set aside.
void note_free(Block block);
void put_back(const void* address, Block block);

}  // namespace sonde::runtime::memory
