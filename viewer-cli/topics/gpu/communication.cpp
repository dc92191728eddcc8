// Findings about NCCL: a rank that the others wait for, and transfers that no computation hides.

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/topics/gpu/collectives.hpp"
#include "viewer-cli/topics/gpu/topic.hpp"

namespace sonde::viewer {
namespace {

// Host code that leaves a GPU idle, or a kernel.
struct GpuCause {
  HostCall place;
  SiteId kernel = SiteId::root;

  auto operator<=>(const GpuCause&) const = default;
};

// Where the late ranks' devices spend most beyond the others', in the mean.
std::pair<GpuCause, double> cause_of_lateness(const Analysis& analysis, std::span<const GpuDevice> devices,
                                              const Numbers& late) {
  std::map<GpuCause, double> excess{{{}, 0}};
  for (const bool is_late : {true, false}) {
    const auto belongs = [&](const Thread* thread) {
      return std::ranges::binary_search(late, thread->rank) == is_late;
    };
    std::vector<const Thread*> threads;
    std::ranges::copy_if(analysis.threads(), std::back_inserter(threads), belongs);
    const double count = static_cast<double>(std::ranges::count_if(devices, belongs, &GpuDevice::stream));
    if (count == 0) return {};
    const double weight = (is_late ? 1 : -1) / count;
    const GpuProfile profile = read_gpu_profile(analysis, threads);
    for (const GpuIdleness& idle : profile.idleness) excess[{idle.place}] += weight * idle.seconds;
    for (const GpuWork& work : profile.work) {
      if (is_kernel(work) && !is_communication(work)) excess[{work.from, work.site}] += weight * work.seconds;
    }
  }
  return *std::ranges::max_element(excess, {}, [](const auto& entry) { return entry.second; });
}

void find_late_gpus(const Analysis& analysis, std::span<const GpuDevice> devices,
                    std::span<const GpuCollective> collectives, double least,
                    std::vector<Finding>& findings) {
  const CallTree& tree = analysis.tree();
  // A wait that other kernels run beside costs nothing.
  std::map<std::uint32_t, double> awaited;
  double lost = 0, most = 0;
  for (const GpuCollective& collective : collectives) {
    const double exposed = std::min(collective.waiting, collective.exposed);
    lost += exposed;
    for (const auto& [rank, time] : collective.awaited)
      most = std::max(most, awaited[rank] += exposed * share_of(time, collective.waiting));
  }
  if (lost < least) return;
  Numbers late;
  for (const auto& [rank, time] : awaited) {
    if (time >= most / 2) late.push_back(rank);
  }
  const GpuCollective& longest = *std::ranges::max_element(collectives, {}, &GpuCollective::waiting);
  const std::string ranks = named_ranges("rank", late), where = place_text(tree, longest.from);
  Finding finding{.kind = {"gpu_late_rank"},
                  .seconds = lost / static_cast<double>(devices.size()),
                  .headline = fmt::format("The GPUs wait for {} in {}{}{}", ranks, longest.name(),
                                          where.empty() ? "" : " in ", where),
                  .remedy = "Give the ranks equal work in every step, as by batches of equal length.",
                  .site = longest.from.line,
                  .function = longest.from.function,
                  .ranks = late};
  finding.detail =
      fmt::format("A GPU waits there for {} on average, with nothing else to run.", seconds(finding.seconds));
  if (const auto [cause, excess] = cause_of_lateness(analysis, devices, late);
      excess >= finding.seconds / 2) {
    const std::string code =
        cause.place.function != SiteId::root ? place_text(tree, cause.place) : "unknown code";
    finding.site = cause.place.line;
    finding.function = cause.place.function;
    if (cause.kernel != SiteId::root) {
      finding.detail += fmt::format(" On {}, {} from {} runs for {} longer.", ranks,
                                    tree.site(cause.kernel).short_name(), code, seconds(excess));
      finding.remedy = fmt::format(
          "Move work from {} to the others. If it is equal, see whether that GPU is throttled.", ranks);
    } else {
      finding.detail += fmt::format(" On {}, the GPU idles for {} longer while the host runs {}.", ranks,
                                    seconds(excess), code);
      finding.remedy = "Share that out among the ranks, or run it beside the GPU's work.";
      // The late ranks' own idleness is the same loss.
      std::erase_if(findings, [&](const Finding& other) {
        return other.kind.name.starts_with("gpu_") && other.site == finding.site && other.seconds < excess;
      });
    }
  }
  findings.push_back(std::move(finding));
}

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
  if (!collectives.empty()) find_late_gpus(analysis, devices, collectives, least, findings);
  find_exposed_transfers(analysis.tree(), profile, collectives, static_cast<double>(devices.size()), least,
                         findings);
}

}  // namespace sonde::viewer
