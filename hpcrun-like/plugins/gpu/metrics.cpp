#include "hpcrun-like/plugins/gpu/metrics.hpp"

#include <span>
#include <string>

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
  if (operation.kind == Operation::Kind::kernel) return Placeholder::kernel;
  if (operation.kind == Operation::Kind::fill) return Placeholder::fill;
  switch (operation.direction) {
    case Direction::host_to_device:
    case Direction::host_to_array: return Placeholder::copy_in;
    case Direction::device_to_host:
    case Direction::array_to_host: return Placeholder::copy_out;
    default: return Placeholder::copy;
  }
}

void define_metrics(const char* event) {
  const auto define = [&](const std::string& name, std::uint32_t flags = measurement::on_function) {
    return sonde_runtime_define_metric(name.c_str(), event, name.ends_with("(sec)") ? 1'000'000'000 : 1,
                                       flags);
  };
  const auto define_family = [&](auto& family, const std::string& name, Sorts sorts, const char* unit) {
    family.time = define(name + " (sec)");
    family.count = define(name + ":COUNT");
    for (std::size_t i = 0; i < sorts.size(); ++i)
      family.by_sort.ids[i] = define(name + ":" + sorts[i] + unit);
  };
  metrics.operation_time = define("GPUOP (sec)");
  metrics.idle_time = define("GIDLE (sec)", 0);
  metrics.call_time = define("GAPI (sec)");
  metrics.kernel_time = define("GKER (sec)");
  metrics.kernel_count = define("GKER:COUNT");
  metrics.blocks = define("GKER:BLKS_ACUMU");
  metrics.block_threads = define("GKER:BLK_THR_ACUMU");
  metrics.registers = define("GKER:THR_REG_ACUMU");
  metrics.static_shared = define("GKER:STMEM_ACUMU (B)");
  metrics.dynamic_shared = define("GKER:DYMEM_ACUMU (B)");
  metrics.block_shared = define("GKER:BLK_SM_ACUMU");
  metrics.local_memory = define("GKER:LMEM_ACUMU (B)");
  metrics.active_warps = define("GKER:FGP_ACT_ACUMU");
  metrics.most_warps = define("GKER:FGP_MAX_ACUMU");
  define_family(metrics.copy, "GXCOPY", directions, " (B)");
  define_family(metrics.migration, "GICOPY", directions, " (B)");
  define_family(metrics.fill, "GMSET", memories, " (B)");
  define_family(metrics.allocation, "GMEM", memories, " (B)");
  define_family(metrics.sync, "GSYNC", syncs, " (sec)");
  metrics.blocking_copy_time = define("GXCOPY_BLOCKING (sec)");
  metrics.pageable_copy_time = define("GXCOPY_PAGEABLE (sec)");
  metrics.counted_time = define("GCTR (sec)");
  metrics.kernel_table = sonde_runtime_define_table(
      "gpu_kernels",
      "context:context shortest_ns longest_ns grid_x grid_y grid_z block_x block_y block_z "
      "grid_varies block_varies");
  metrics.device_table = sonde_runtime_define_table("gpu_devices", "device busy_ns idle_ns name:text");
  metrics.loss_table = sonde_runtime_define_table("gpu_losses", "dropped untimed unattributed late");
}

}  // namespace sonde::gpu
