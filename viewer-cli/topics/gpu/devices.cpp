// How busy each device was, and warnings of what its records lack.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "prof-db/format/database.hpp"
#include "viewer-cli/model/source_table.hpp"
#include "viewer-cli/topics/gpu/model.hpp"

namespace sonde::viewer {
namespace {

using schema::gpu::LossRow;

// Of the life of `other`'s process.
double share_alongside(const RunFacts& run, const Thread& other, const Thread& own) {
  if (!other.process || !own.process) return 1;
  const Process &theirs = run.processes[*other.process], &ours = run.processes[*own.process];
  const double start =
      (static_cast<double>(ours.start_ns) - static_cast<double>(theirs.start_ns)) * seconds_per_ns;
  const double together = std::min(theirs.wall_seconds, start + ours.wall_seconds) - std::max(start, 0.0);
  return share_of(std::max(together, 0.0), theirs.wall_seconds);
}

// A process that only loads the driver, as `import torch` does, leaves no sample in it.
bool has_run_in_cuda(const CallTree& tree) {
  return std::ranges::any_of(tree.sites, [](const Site& site) {
    return site.owner == Owner::gpu_runtime && base_name(site.module).starts_with("libcuda.so");
  });
}

std::vector<std::string> why_no_gpu_data(const Analysis& analysis) {
  const Experiment& experiment = analysis.experiment();
  if (!experiment.run.is_recorded) return {};
  const auto gives_reason = [](const Note& note) {
    return note.text.find("only the CPU is measured") != note.text.npos;
  };
  if (std::ranges::any_of(experiment.run.notes, gives_reason)) return {};
  if (has_rows<schema::gpu::UnusedRow>(experiment)) {
    return {
        "No process gave a device any work. If one should have, see whether the driver finds the device, as "
        "with nvidia-smi and CUDA_VISIBLE_DEVICES."};
  }
  if (experiment.metric_named(schema::gpu::call_time.name) || !has_run_in_cuda(analysis.tree())) return {};
  return {
      "The program uses CUDA, and only its CPU side was measured. Add -e gpu=cuda for kernels, copies and "
      "idleness."};
}

}  // namespace

std::vector<GpuDevice> gpu_devices(const Analysis& analysis) {
  std::vector<GpuDevice> devices;
  std::map<std::uint64_t, std::vector<std::size_t>> users;
  for_each_row<schema::gpu::DeviceRow>(analysis, [&](const auto& row) {
    if (row.exact.identity != 0) users[row.exact.identity].push_back(devices.size());
    devices.push_back({row.thread, static_cast<std::uint32_t>(row.exact.device), row.name,
                       row.busy_ns * seconds_per_ns, row.idle_ns * seconds_per_ns});
  });
  for (const auto& [identity, rows] : users) {
    for (const std::size_t row : rows) {
      GpuDevice& device = devices[row];
      double others = 0;
      for (const std::size_t other : rows) {
        if (other != row)
          others +=
              devices[other].busy * share_alongside(analysis.run(), *devices[other].stream, *device.stream);
      }
      device.used_by_others = std::min(others, device.idle);
    }
  }
  return devices;
}

std::optional<std::uint32_t> device_of(const Analysis& analysis, const Thread& stream) {
  return analysis.experiment().database->profile(stream.profile).find(database::IdKind::gpu_device);
}

std::vector<std::string> gpu_warnings(const Analysis& analysis) {
  struct Loss {
    std::uint64_t LossRow::* column;
    std::string_view noun, consequence;
  };
  constexpr std::array losses{
      Loss{&LossRow::dropped, "record",
           "dropped by the GPU's library: that work is missing, and counts as idle time"},
      Loss{&LossRow::untimed, "operation",
           "without a time, as when the process ends first or the time is wrong: counted, with 0 s"},
      Loss{&LossRow::unattributed, "operation", "from an unknown call: shown under `unknown entry`"},
      Loss{&LossRow::late, "operation", "reported very late: that time also counts as idle"},
      Loss{&LossRow::unreported, "kernel",
           "never reported, as when another profiler takes over: the time from then on counts as neither "
           "busy nor idle"}};
  if (!has_gpu_data(analysis.experiment())) return why_no_gpu_data(analysis);
  std::vector<std::string> warnings;
  for (const Loss& loss : losses) {
    std::uint64_t count = 0;
    for_each_row<LossRow>(analysis, [&](const auto& row) { count += row.exact.*loss.column; });
    if (count > 0)
      warnings.push_back(
          fmt::format("{} {}.", counted(count, "GPU " + std::string(loss.noun)), loss.consequence));
  }
  constexpr double noticeable_share = 0.05;
  double idle = 0, used_by_others = 0;
  for (const GpuDevice& device : gpu_devices(analysis)) {
    idle += device.idle;
    used_by_others += device.used_by_others;
  }
  if (used_by_others > noticeable_share * idle) {
    warnings.push_back(
        fmt::format("Processes share a GPU. A process's idle time is that without work of its own, and the "
                    "others' work fills up to {} of it.",
                    percent(share_of(used_by_others, idle))));
  }
  return warnings;
}

}  // namespace sonde::viewer
