// NCCL's transfers that no computation hides.

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/topics/gpu/collectives.hpp"
#include "viewer-cli/topics/gpu/topic.hpp"

namespace sonde::viewer {
namespace {

// Each can hide behind no more computation than there is.
void find_exposed_transfers(const CallTree& tree, const GpuProfile& profile,
                            std::span<const GpuCollective> collectives, double devices, double least,
                            std::vector<Finding>& findings) {
  std::map<HostCall, double> exposed;
  double computation = 0;
  for (const GpuWork& work : profile.work) {
    if (is_communication(work)) exposed[work.from] += work.amounts[schema::nccl::exposed_time];
    if (is_kernel(work))
      computation +=
          is_communication(work) ? work.amounts[schema::nccl::exposed_time] - work.seconds : work.seconds;
  }
  for (const auto& [from, all] : exposed) {
    double transfer = all;
    const GpuCollective* longest = nullptr;
    for (const GpuCollective& collective : collectives) {
      if (collective.from != from) continue;
      transfer -= collective.waiting;
      if (longest == nullptr) longest = &collective;
    }
    const double saving = std::min(transfer, computation);
    if (saving < least) continue;
    computation -= saving;
    const std::string where = place_text(tree, from);
    findings.push_back(
        {.kind = {"gpu_exposed_communication"},
         .seconds = saving / devices,
         .headline = fmt::format("No computation hides {}{}{}", longest != nullptr ? longest->name() : "NCCL",
                                 where.empty() ? "" : " in ", where),
         .detail = fmt::format("A GPU runs nothing else for {} of it.", seconds(transfer / devices)) +
                   (longest != nullptr ? fmt::format(" It moves {} at a time, at {}/s.",
                                                     quantity(longest->bytes / longest->count, Unit::bytes),
                                                     quantity(longest->bandwidth(), Unit::bytes))
                                       : " That may include waiting for other ranks."),
         .remedy = "Start it on a stream of its own (async_op=True), and compute meanwhile what does not "
                   "need its result.",
         .site = from.line,
         .function = from.function});
  }
}

}  // namespace

void judge_gpu_communication(const Analysis& analysis, const GpuProfile& profile,
                             std::span<const GpuDevice> devices, std::vector<Finding>& findings) {
  if (std::ranges::none_of(profile.work, is_communication)) return;
  const std::vector<GpuCollective> collectives = read_gpu_collectives(analysis);
  const double least = least_gpu_saving(devices);
  const auto count = static_cast<double>(devices.size());
  if (!collectives.empty()) find_late_gpus(analysis, collectives, count, least / count, findings);
  find_exposed_transfers(analysis.tree(), profile, collectives, count, least, findings);
}

}  // namespace sonde::viewer
