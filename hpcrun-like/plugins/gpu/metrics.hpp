// The ids of the metrics that common/schema/gpu.hpp describes.
#pragma once

#include "common/schema/gpu.hpp"
#include "hpcrun-like/plugins/gpu/operation.hpp"

namespace sonde::gpu {

using schema::Placeholder;
using schema::gpu::DeviceRow;
using schema::gpu::KernelRow;
using schema::gpu::LossRow;

Placeholder placeholder_of(const Operation& operation);

// One id for each value of an enumeration.
template <class Key, Key Last>
struct IdsBy {
  std::uint32_t operator[](Key key) const { return ids[static_cast<std::size_t>(key)]; }

  std::array<std::uint32_t, static_cast<std::size_t>(Last) + 1> ids;
};

// A kind of operation has a time, a count, and one more metric for each of its sorts.
template <class Key, Key Last>
struct Family {
  std::uint32_t time, count;
  IdsBy<Key, Last> by_sort;
};

struct Metrics {
  std::uint32_t operation_time, idle_time, idle_after_wait, call_time;
  std::uint32_t communication_time, exposed_time;
  std::uint32_t kernel_time, kernel_count, blocks, block_threads, registers, static_shared, dynamic_shared,
      block_shared, local_memory, active_warps, most_warps;
  Family<Direction, Direction::peer_to_peer> copy, migration;
  std::uint32_t blocking_copy_time, hidden_copy_time, pageable_copy_time, requested_migration_time;
  Family<Memory, Memory::managed_static> fill, allocation;
  Family<Sync, Sync::context> sync;
  std::uint32_t counted_time;  // the part of operations' time that counter samples cover
};

inline constinit Metrics metrics{};

// `event` is what the user asked for.
void define_metrics(const char* event);

}  // namespace sonde::gpu
