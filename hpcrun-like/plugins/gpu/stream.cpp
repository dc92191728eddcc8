#include "hpcrun-like/plugins/gpu/stream.hpp"

#include <algorithm>
#include <tuple>

namespace sonde::gpu {
namespace {

using measurement::Entry;
using measurement::NodeKind;

std::uint64_t volume(const std::array<std::uint32_t, 3>& size) {
  return std::uint64_t{size[0]} * size[1] * size[2];
}

void note_shape(KernelRow& row, const Kernel& kernel, std::uint64_t duration_ns) {
  auto grid = std::tie(row.grid_x, row.grid_y, row.grid_z),
       block = std::tie(row.block_x, row.block_y, row.block_z);
  if (row.grid_x == 0) {
    grid = std::tuple_cat(kernel.grid);
    block = std::tuple_cat(kernel.block);
  }
  if (grid != std::tuple_cat(kernel.grid)) row.grid_varies = 1;
  if (block != std::tuple_cat(kernel.block)) row.block_varies = 1;
  if (duration_ns != 0 && (row.shortest_ns == 0 || duration_ns < row.shortest_ns))
    row.shortest_ns = duration_ns;
  row.longest_ns = std::max(row.longest_ns, duration_ns);
}

}  // namespace

Item Stream::node(const Place& place) {
  const auto child = [&](Item parent, NodeKind kind, auto reference, std::uint64_t address) {
    return sonde_runtime_add_node(profile_, parent, kind, static_cast<std::uint32_t>(reference), address);
  };
  // Time in which the host did not run goes where a thread's unsampled time does.
  const Entry entry = place.placeholder == Placeholder::unsampled ? Entry::main_thread : Entry::unknown;
  Item item = place.origin.profile != 0 && Item{place.origin.item} != Item::lost
                  ? sonde_runtime_link(profile_, place.origin.profile, Item{place.origin.item})
                  : child(Item::root, NodeKind::entry, entry, 0);
  if (place.placeholder != Placeholder::none)
    item = child(item, NodeKind::placeholder, 0, static_cast<std::uint64_t>(place.placeholder));
  const DeviceFrame& frame = place.frame;
  const bool has_frame = frame.kind != NodeKind::root && frame.reference != measurement::max_reference;
  return has_frame ? child(item, frame.kind, frame.reference, frame.address) : item;
}

void Stream::charge(Item item, std::uint32_t metric, std::uint64_t amount) {
  if (amount != 0) sonde_runtime_charge(profile_, item, metric, amount);
}

Item Stream::record(const Operation& operation, Origin origin, bool is_blocking_copy) {
  const Place place{origin, placeholder_of(operation), operation.kernel.frame};
  const std::uint64_t duration_ns = operation.time.length();
  if (operation.kind == Operation::Kind::kernel) return record_kernel(place, operation.kernel, duration_ns);
  const Item item = node(place);
  const auto count_in = [&](const auto& family, auto sort) {
    charge(item, family.time, duration_ns);
    charge(item, family.count, 1);
    charge(item, family.by_sort[sort], operation.bytes);
  };
  charge(item, metrics.operation_time, duration_ns);
  switch (operation.kind) {
    case Operation::Kind::kernel: break;
    case Operation::Kind::fill: count_in(metrics.fill, operation.memory); break;
    case Operation::Kind::migration:
      count_in(metrics.migration, operation.direction);
      if (operation.is_requested) charge(item, metrics.requested_migration_time, duration_ns);
      break;
    case Operation::Kind::copy:
      count_in(metrics.copy, operation.direction);
      if (is_blocking_copy) charge(item, metrics.blocking_copy_time, duration_ns);
      if (operation.memory == Memory::pageable) charge(item, metrics.pageable_copy_time, duration_ns);
      break;
  }
  return item;
}

Stream::KnownKernel& Stream::known_kernel(const Place& place) {
  constexpr unsigned bits = 7;
  kernels_.resize(1 << bits);
  const std::uint64_t key =
      (std::uint64_t{place.origin.item} << 32) + place.frame.reference + place.frame.address;
  KnownKernel& known = kernels_[key * 0x9e3779b97f4a7c15 >> (64 - bits)];
  if (known.item != Item::lost && known.place == place) return known;
  known = {place, node(place)};
  known.row = runtime::find_row<KernelRow>(profile_, {static_cast<std::uint64_t>(known.item)});
  return known;
}

Item Stream::record_kernel(const Place& place, const Kernel& kernel, std::uint64_t duration_ns) {
  const std::pair<std::uint32_t, std::uint64_t> amounts[] = {
      {metrics.operation_time, duration_ns},
      {metrics.kernel_time, duration_ns},
      {metrics.kernel_count, 1},
      {metrics.blocks, volume(kernel.block) != 0 ? volume(kernel.grid) : 0},
      {metrics.block_threads, volume(kernel.block)},
      {metrics.registers, kernel.registers},
      {metrics.static_shared, kernel.static_shared_bytes},
      {metrics.dynamic_shared, kernel.dynamic_shared_bytes},
      {metrics.block_shared, kernel.static_shared_bytes + kernel.dynamic_shared_bytes},
      {metrics.local_memory, kernel.local_bytes},
      {metrics.active_warps, kernel.active_warps},
      {metrics.most_warps, kernel.most_warps}};
  KnownKernel& known = known_kernel(place);
  static_assert(std::size(amounts) == std::tuple_size_v<decltype(known.counters)>);
  for (std::size_t index = 0; index < std::size(amounts); ++index) {
    const auto [metric, amount] = amounts[index];
    std::uint64_t*& counter = known.counters[index];
    if (counter == nullptr && amount != 0) counter = sonde_runtime_counter(profile_, known.item, metric);
    if (counter != nullptr) *counter += amount;
  }
  if (known.row != nullptr) note_shape(*known.row, kernel, duration_ns);
  return known.item;
}

void Stream::trace(const Interval& time, Item item) {
  if (time.start_ns < last_start_ns_) {
    // Readers sort the trace. Its end must stay in front of a start at the same time, which is written
    // already.
    if (time.length() < 2) return;
    sonde_runtime_trace(profile_, time.start_ns, item);
    return sonde_runtime_trace(profile_, time.end_ns - 1, Item::root);
  }
  last_start_ns_ = time.start_ns;
  trace_until(time.start_ns);
  while (!running_.empty() && running_.back().end_ns <= time.end_ns) running_.pop_back();
  running_.push_back({time.end_ns, item});
  sonde_runtime_trace(profile_, time.start_ns, item);
}

void Stream::trace_until(std::uint64_t time_ns) {
  while (!running_.empty() && running_.back().end_ns < time_ns) {
    const std::uint64_t end_ns = running_.back().end_ns;
    running_.pop_back();
    sonde_runtime_trace(profile_, end_ns, running_.empty() ? Item::root : running_.back().item);
  }
}

}  // namespace sonde::gpu
