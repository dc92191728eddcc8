#include "hpcrun-like/plugins/gpu/metrics.hpp"

#include <span>
#include <string>

#include "common/schema/nccl.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::gpu {
namespace {

using Sorts = std::span<const char* const>;

constexpr const char* directions[] = {"UNK", "H2D", "D2H", "H2A", "A2H", "A2A",
                                      "A2D", "D2A", "D2D", "H2H", "P2P"};
constexpr const char* memories[] = {"UNK", "PAG", "PIN", "DEV", "ARY", "MAN", "DST", "MST"};
constexpr const char* syncs[] = {"UNK", "EVT", "STRE", "STR", "CTX"};

}  // namespace

Placeholder placeholder_of(const Operation& operation) {
  if (operation.kind == Operation::Kind::kernel) return Placeholder::gpu_kernel;
  if (operation.kind == Operation::Kind::fill) return Placeholder::gpu_fill;
  switch (operation.direction) {
    case Direction::host_to_device:
    case Direction::host_to_array: return Placeholder::gpu_copy_in;
    case Direction::device_to_host:
    case Direction::array_to_host: return Placeholder::gpu_copy_out;
    default: return Placeholder::gpu_copy;
  }
}

void define_metrics(const char* event) {
  using namespace schema::gpu;
  using schema::Unit;
  const auto define = [&](const schema::Metric& metric, std::uint32_t flags = measurement::on_function) {
    return sonde_runtime_define_metric(metric, event, flags);
  };
  const auto define_part = [&](const auto& family, std::string_view part, Unit unit) {
    return define({std::string(family.prefix).append(part).append(suffix_of(unit)), unit});
  };
  const auto define_family = [&](auto& ids, const auto& family, Sorts sorts) {
    ids.time = define_part(family, "", Unit::seconds);
    ids.count = define_part(family, count_suffix, Unit::count);
    for (std::size_t i = 0; i < sorts.size(); ++i)
      ids.by_sort.ids[i] = define_part(family, std::string(sort_separator) + sorts[i], family.sort_unit);
  };
  metrics.operation_time = define(operation_time);
  metrics.idle_time = define(idle_time, 0);
  metrics.call_time = define(call_time);
  metrics.kernel_time = define_part(kernels, "", Unit::seconds);
  metrics.kernel_count = define_part(kernels, count_suffix, Unit::count);
  metrics.blocks = define(blocks);
  metrics.block_threads = define(block_threads);
  metrics.registers = define(registers);
  metrics.static_shared = define(static_shared);
  metrics.dynamic_shared = define(dynamic_shared);
  metrics.block_shared = define(block_shared);
  metrics.local_memory = define(local_memory);
  metrics.active_warps = define(active_warps);
  metrics.most_warps = define(most_warps);
  define_family(metrics.copy, copies, directions);
  define_family(metrics.migration, migrations, directions);
  define_family(metrics.fill, fills, memories);
  define_family(metrics.allocation, allocations, memories);
  define_family(metrics.sync, waits, syncs);
  metrics.blocking_copy_time = define(blocking_copy_time);
  metrics.hidden_copy_time = define(hidden_copy_time);
  metrics.pageable_copy_time = define(pageable_copy_time);
  metrics.requested_migration_time = define(requested_migration_time);
  metrics.idle_after_wait = define(idle_after_wait, 0);
  metrics.communication_time = define(schema::nccl::time);
  metrics.exposed_time = define(schema::nccl::exposed_time);
  metrics.counted_time = define(counted_time);
  runtime::define_tables<KernelRow, DeviceRow, LossRow, UnusedRow>();
}

}  // namespace sonde::gpu
