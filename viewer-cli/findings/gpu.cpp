// Each saving is time that was measured, as a mean over the devices: what the run would gain if its GPUs are
// what it waits for.
#include "viewer-cli/model/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/findings/evidence.hpp"

namespace sonde::viewer {
namespace {

using WorkKind = GpuWork::Kind;

constexpr double tiny_kernel_seconds = 50e-6;
constexpr double many_launches = 1000;  // for each device, like the next
constexpr double many_calls = 10;

class GpuFinder {
 public:
  GpuFinder(const Analysis& analysis, const std::vector<GpuDevice>& devices, std::vector<Finding>& findings)
      : tree_(analysis.tree()),
        profile_(read_gpu_profile(analysis)),
        devices_(static_cast<double>(devices.size())),
        findings_(findings) {
    for (const GpuDevice& device : devices) {
      busy_ += device.busy;
      idle_ += device.idle;
    }
    for (const GpuWork& work : profile_.work) {
      if (!is_host_call(work)) operations_ += work.count;
      if (work.kind == WorkKind::kernel) kernel_seconds_ += work.seconds;
      if (work.kind == WorkKind::wait) idle_in_waits_ += work.idle;
      if (work.kind == WorkKind::allocation) allocations_ += work.count;
      if (work.kind == WorkKind::release) releases_ += work.count;
      if (work.kind == WorkKind::release) idle_in_releases_ += work.idle;
    }
  }

  void find() {
    for (const GpuWork& work : profile_.work) {
      const bool is_tiny =
          work.count >= many_launches * devices_ && work.seconds < tiny_kernel_seconds * work.count;
      const bool is_repeated = work.count >= many_calls * devices_;
      if (is_kernel(work) && is_tiny) tiny_launches(work);
      if (is_kernel(work) && !is_tiny) hot_kernel(work);
      if (work.kind == WorkKind::copy && is_repeated) blocking_copies(work);
      if (work.kind == WorkKind::migration) migration(work);
      // Many allocations that are never given back are a program's set-up.
      if (work.kind == WorkKind::allocation && is_repeated && releases_ >= work.count / 2)
        repeated_allocation(work);
    }
    for (const GpuIdleness& idle : profile_.idleness) {
      if (!idle.is_in_operation) host_work(idle);
    }
  }

 private:
  void add(std::string_view kind, double total_seconds, const ProgramPlace& place, std::string headline,
           std::string detail) {
    if (total_seconds < 0.03 * (busy_ + idle_)) return;
    findings_.push_back({.kind = kind,
                         .seconds = total_seconds / devices_,
                         .headline = std::move(headline),
                         .detail = std::move(detail),
                         .site = place.line,
                         .function = place.function});
  }

  std::string in(const ProgramPlace& place) const {
    return place.function == SiteId::root ? "" : " in " + place_text(tree_, place);
  }
  std::string name(SiteId site) const { return tree_.site(site).short_name(); }
  static std::string times(const GpuWork& work, std::string_view noun, std::string_view plural = {}) {
    return counted(static_cast<std::uint64_t>(work.count), noun, plural);
  }

  // The gaps between queued kernels show while the host waits, and are shared out by the number of
  // operations.
  void tiny_launches(const GpuWork& work) {
    const double idle = work.idle + idle_in_waits_ * share_of(work.count, operations_);
    add("gpu_tiny_launches", idle, work.from,
        fmt::format("Many tiny launches of {}{}", name(work.site), in(work.from)),
        fmt::format("{} of {} each leave the GPU idle for {}. Fuse them, give each more work, or replay them "
                    "as a graph.",
                    times(work, "launch", "launches"), seconds(work.seconds / work.count),
                    seconds(idle / devices_)));
  }

  void hot_kernel(const GpuWork& work) {
    std::string detail = fmt::format("It takes {} of the kernels' time, with {}{}.",
                                     percent(share_of(work.seconds, kernel_seconds_)),
                                     times(work, "launch", "launches"), in(work.from));
    if (const auto occupancy = work.occupancy(); occupancy && *occupancy < 0.5)
      detail += fmt::format(" Its occupancy is at most {}.", percent(*occupancy));
    if (const auto stalls = stalls_of(work.amounts); !stalls.empty())
      detail += fmt::format(" Its commonest stall is {}, in {} of its samples.", stalls.front().first,
                            percent(stalls.front().second));
    const bool has_source = tree_.site(work.site).line != 0;
    // Kernels that overlap add up to more than the device's time.
    add("gpu_hot_kernel", work.seconds * std::min(1.0, share_of(busy_, kernel_seconds_)) / 2,
        has_source ? ProgramPlace{work.site, work.site} : work.from,
        "Hot kernel " + named_with_place(tree_.site(work.site)),
        detail + " The saving is for twice its speed.");
  }

  void blocking_copies(const GpuWork& work) {
    const double blocking = work.amounts["GXCOPY_BLOCKING (sec)"];
    if (blocking == 0 || kernel_seconds_ == 0) return;
    const bool is_pageable = work.amounts["GXCOPY_PAGEABLE (sec)"] > blocking / 2;
    add("gpu_blocking_copies", blocking + work.idle * share_of(blocking, work.seconds), work.from,
        "Blocking copies" + in(work.from),
        fmt::format("The host waits for {} of {} each{}. Keep the data on the GPU, or copy asynchronously{} "
                    "while kernels run.",
                    times(work, "copy", "copies"),
                    work.bytes != 0 ? quantity(work.bytes / work.count, Unit::bytes)
                                    : seconds(work.seconds / work.count),
                    is_pageable ? ", in pageable memory" : "", is_pageable ? " from pinned memory" : ""));
  }

  void migration(const GpuWork& work) {
    add("gpu_migration", work.seconds, work.from, "Unified memory migrates" + in(work.from),
        fmt::format("{} move in {}. Prefetch the pages, or keep the host from touching them between kernels.",
                    quantity(work.bytes, Unit::bytes), times(work, "piece")));
  }

  void repeated_allocation(const GpuWork& work) {
    const double idle = work.idle + idle_in_releases_ * share_of(work.count, allocations_);
    add("gpu_allocation_in_loop", idle, work.from,
        fmt::format("{}{}", work.is_in_loop ? "Allocation inside a loop" : "Repeated allocation",
                    in(work.from)),
        fmt::format("{} and their releases leave the GPU idle for {}. Allocate once and reuse the memory, or "
                    "use a pool.",
                    times(work, "allocation"), seconds(idle / devices_)));
  }

  void host_work(const GpuIdleness& idle) {
    const std::string extent =
        fmt::format("That is {} of its idle time, and it is busy {} of all the time.",
                    percent(share_of(idle.seconds, idle_)), percent(share_of(busy_, busy_ + idle_)));
    const ProgramPlace& place = idle.place;
    if (place.function == SiteId::root && tree_.site(place.callee).name == "<not sampled>") {
      return add("gpu_idle", idle.seconds, {}, "The GPU idles while the host is not running",
                 extent + " The host slept, was blocked or had no core; -e REALTIME shows where.");
    }
    const std::string callee = place.callee != SiteId::root ? " in " + name(place.callee) : "";
    add("gpu_idle", idle.seconds, place,
        place.function == SiteId::root
            ? "The GPU idles while the host is" + (callee.empty() ? " in unknown code" : callee)
        : callee.empty() ? "The GPU idles while the host runs " + place_text(tree_, place)
                         : fmt::format("The GPU idles while {} is{}", place_text(tree_, place), callee),
        extent + " Overlap this with the GPU's work, shorten it, or move it to the GPU.");
  }

  const CallTree& tree_;
  GpuProfile profile_;
  double devices_;
  std::vector<Finding>& findings_;
  double busy_ = 0, idle_ = 0, kernel_seconds_ = 0, operations_ = 0, idle_in_waits_ = 0;
  double allocations_ = 0, releases_ = 0, idle_in_releases_ = 0;
};

}  // namespace

void find_gpu_problems(const Analysis& analysis, std::vector<Finding>& findings) {
  if (const std::vector<GpuDevice> devices = gpu_devices(analysis); !devices.empty())
    GpuFinder(analysis, devices, findings).find();
}

}  // namespace sonde::viewer
