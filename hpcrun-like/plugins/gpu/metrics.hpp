// The metrics, tables and placeholders of GPU profiles. The names are HPCToolkit's where it has one.
#pragma once

#include "hpcrun-like/plugins/gpu/operation.hpp"

namespace sonde::gpu {

enum class Placeholder : std::uint64_t {
  none = 0,
  kernel = measurement::placeholder_code("GPUKernl"),
  sync = measurement::placeholder_code("GPU Sync"),
  copy = measurement::placeholder_code("GPUCp?2?"),
  copy_in = measurement::placeholder_code("GPUCpH2D"),
  copy_out = measurement::placeholder_code("GPUCpD2H"),
  allocation = measurement::placeholder_code("GPUAlloc"),
  release = measurement::placeholder_code("GPUDelte"),
  fill = measurement::placeholder_code("GPUMemst"),
  unsampled = static_cast<std::uint64_t>(measurement::Placeholder::unsampled),
};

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
  std::uint32_t operation_time, idle_time, call_time;
  std::uint32_t kernel_time, kernel_count, blocks, block_threads, registers, static_shared, dynamic_shared,
      block_shared, local_memory, active_warps, most_warps;
  Family<Direction, Direction::peer_to_peer> copy, migration;
  std::uint32_t blocking_copy_time, pageable_copy_time;
  Family<Memory, Memory::managed_static> fill, allocation;
  Family<Sync, Sync::context> sync;
  std::uint32_t counted_time;  // the part of operations' time that counter samples cover
  std::uint32_t kernel_table, device_table, loss_table;
};

// The numbers of the tables' rows, as the file keeps them.
struct KernelRow {
  std::uint64_t context, shortest_ns, longest_ns, grid[3], block[3], grid_varies, block_varies;
};
struct DeviceRow {
  std::uint64_t device, busy_ns, idle_ns;
};
struct LossRow {
  std::uint64_t counts[static_cast<std::size_t>(Loss::late) + 1];
};

inline constinit Metrics metrics{};

// `event` is what the user asked for.
void define_metrics(const char* event);

}  // namespace sonde::gpu
