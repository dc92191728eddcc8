// Each saving is time that was measured, as a mean over the devices, and no second of idleness is promised
// twice.
//
// Running host code beside the GPU's work gains no more than the host now waits for that work. So the
// remedies that overlap the two also share that time.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "viewer-cli/model/source_table.hpp"
#include "viewer-cli/topics/gpu/topic.hpp"

namespace sonde::viewer {
namespace {

using WorkKind = GpuWork::Kind;

constexpr FindingKind hot_kernel_kind{.name = "gpu_hot_kernel", .has_saving = false};
constexpr FindingKind gpu_loader_kind{.name = "gpu_data_loader", .replaces = {Symptom::blocked_time}};

constexpr double least_share = 0.03;  // of the devices' time
constexpr double low_occupancy = 0.5;
constexpr double tiny_kernel_seconds = 50e-6;
constexpr double many_launches = 1000;  // for each device, like the next
constexpr double many_calls = 10;

class GpuFinder {
 public:
  GpuFinder(const CallTree& tree, const GpuProfile& profile, std::span<const GpuDevice> devices,
            std::vector<Finding>& findings)
      : tree_(tree),
        profile_(profile),
        devices_(static_cast<double>(devices.size())),
        least_(least_gpu_saving(devices)),
        findings_(findings) {
    for (const GpuDevice& device : devices) {
      busy_ += device.busy;
      idle_ += device.idle;
      used_by_others_ += device.used_by_others;
    }
    busy_left_ = busy_;
    idle_left_ = idle_ - used_by_others_;
    for (const GpuWork& work : profile_.work) {
      if (!is_host_call(work)) operations_ += work.count;
      if (work.kind == WorkKind::kernel) kernel_seconds_ += work.seconds;
      if (work.kind == WorkKind::wait) idle_in_waits_ += work.idle;
      if (work.kind == WorkKind::wait || work.kind == WorkKind::copy) blocked_left_ += blocked_in(work);
      if (work.kind == WorkKind::allocation) allocations_ += work.count;
      if (work.kind == WorkKind::release) releases_ += work.count;
      if (work.kind == WorkKind::release) idle_in_releases_ += work.idle;
    }
  }

  // The more a finding knows of the cause, the sooner it has its share.
  void find() {
    for (const GpuIdleness& idle : profile_.idleness) {
      if (idle.is_in_loader) data_loader(idle);
    }
    for (const GpuWork& work : profile_.work) {
      // Many allocations that are never given back are a program's set-up.
      if (work.kind == WorkKind::allocation && is_repeated(work) && releases_ >= work.count / 2)
        repeated_allocation(work);
      if (work.kind == WorkKind::migration) migration(work);
      if (!is_kernel(work) || is_communication(work)) continue;
      // One launch that took long, as the first often does, says nothing of the others.
      const bool is_tiny = work.count >= many_launches * devices_ &&
                           work.seconds - work.longest < tiny_kernel_seconds * work.count;
      if (is_tiny) tiny_launches(work);
      if (!is_tiny || work.longest > work.seconds / 2) hot_kernel(work);
    }
    for (const auto& [line, waits] : waits_by_line()) {
      if (synchronisation(line, waits)) continue;
      for (const GpuWork* copies : waits.copies) blocking_copies(*copies);
    }
    for (const GpuIdleness& idle : profile_.idleness) {
      if (!idle.is_in_operation && !idle.is_in_loader) host_work(idle);
    }
  }

 private:
  // PyTorch's .item() is a copy and a wait at one line.
  struct Waits {
    double count = 0;
    double blocked = 0;
    double idle_after = 0;
    double copying = 0;
    SiteId callee = SiteId::root;
    std::vector<const GpuWork*> copies;
  };

  // The host, while the GPU was busy.
  static double blocked_in(const GpuWork& work) {
    return std::max(std::max(work.host_seconds, work.kind == WorkKind::wait ? work.seconds : 0) - work.idle,
                    0.0);
  }
  bool is_repeated(const GpuWork& work) const { return work.count >= many_calls * devices_; }

  // Takes it from what is left, if it is worth a finding.
  double claim_idle(double wanted) {
    const double granted = std::min(wanted, idle_left_);
    if (granted >= least_) idle_left_ -= granted;
    return granted;
  }
  // Of the time in which the devices count as busy.
  double claim_stalled(double wanted) {
    const double granted = std::min(wanted, busy_left_);
    busy_left_ -= granted;
    return granted;
  }
  double claim_overlap(double wanted) {
    const double granted = claim_idle(std::min(wanted, blocked_left_));
    if (granted >= least_) blocked_left_ -= granted;
    return granted;
  }

  bool add(const FindingKind& kind, double total_seconds, const CallSite& place, std::string headline,
           std::string detail, std::string remedy) {
    if (total_seconds < least_) return false;
    findings_.push_back({.kind = kind,
                         .seconds = total_seconds / devices_,
                         .headline = std::move(headline),
                         .detail = std::move(detail),
                         .remedy = std::move(remedy),
                         .site = place.line,
                         .function = place.function});
    return true;
  }

  std::string in(const CallSite& place) const {
    return place.function == SiteId::root ? "" : " in " + place_text(tree_, place);
  }
  std::string name(SiteId site) const { return tree_.site(site).short_name(); }
  static std::string times(double count, std::string_view noun, std::string_view plural = {}) {
    return counted(static_cast<std::uint64_t>(count), noun, plural);
  }
  std::string extent_of(const GpuIdleness& idle) const {
    return fmt::format("That is {} of its idle time, and it is busy {} of all the time.",
                       percent(share_of(idle.seconds, idle_)),
                       percent(share_of(busy_ + used_by_others_, busy_ + idle_)));
  }

  // The gaps between queued kernels show while the host waits, and are shared out by the number of
  // operations.
  void tiny_launches(const GpuWork& work) {
    const double idle = claim_idle(work.idle + idle_in_waits_ * share_of(work.count, operations_));
    if (idle >= least_) tiny_share_ += share_of(work.count, operations_);
    add({"gpu_tiny_launches"}, idle, work.from,
        fmt::format("Many tiny launches of {}{}", name(work.site), in(work.from)),
        fmt::format("{} of {} each leave the GPU idle for {}.", times(work.count, "launch", "launches"),
                    seconds(work.seconds / work.count), seconds(idle / devices_)),
        "Fuse them, give each more work, or replay them as a graph.");
  }

  void hot_kernel(const GpuWork& work) {
    // Kernels that overlap add up to more than the device's time.
    const double spent = work.seconds * std::min(1.0, share_of(busy_, kernel_seconds_));
    if (spent < 2 * least_) return;
    std::string detail =
        fmt::format("It takes {}, {} of the kernels' time, with {}{}.", seconds(spent / devices_),
                    percent(share_of(work.seconds, kernel_seconds_)), times(work.count, "launch", "launches"),
                    in(work.from));
    std::string remedy;
    if (const auto occupancy = work.occupancy(); occupancy && *occupancy < low_occupancy) {
      detail += fmt::format(" Its occupancy is at most {}.", percent(*occupancy));
      remedy = "Try fewer registers or less shared memory for a block.";
    }
    if (const auto stalls = stalls_of(work.amounts); !stalls.empty())
      detail += fmt::format(" Its commonest stall is {}, in {} of its samples.", stalls.front().first,
                            percent(stalls.front().second));
    const bool has_source = tree_.site(work.site).line != 0;
    add(hot_kernel_kind, spent, has_source ? CallSite{work.site, work.site} : CallSite(work.from),
        "Hot kernel " + named_with_place(tree_.site(work.site)), detail, remedy);
  }

  std::map<CallSite, Waits> waits_by_line() const {
    std::map<CallSite, Waits> by_line;
    for (const GpuWork& work : profile_.work) {
      if (!is_repeated(work) || (work.kind != WorkKind::wait && work.kind != WorkKind::copy)) continue;
      Waits& waits = by_line[work.from];
      waits.count = std::max(waits.count, work.count);
      waits.blocked += blocked_in(work);
      waits.idle_after += std::max(work.idle_after_wait - tiny_share_ * work.idle, 0.0);
      if (work.idle_after_wait > 0) waits.callee = work.from.callee;
      if (work.kind != WorkKind::copy) continue;
      waits.copying += work.seconds;
      waits.copies.push_back(&work);
    }
    return by_line;
  }

  // Without the waits the host would run ahead, by no more than it was held up.
  bool synchronisation(const CallSite& line, const Waits& waits) {
    if (waits.copying >= waits.idle_after) return false;
    const double saving = claim_overlap(std::min(waits.idle_after, waits.blocked));
    if (saving >= least_) after_waits_ += saving;
    return add({"gpu_synchronisation"}, saving, line, "The host keeps waiting for the GPU" + in(line),
               fmt::format("After each of {}{} the GPU has nothing queued, and idles for {}.",
                           times(waits.count, "wait"),
                           waits.callee != SiteId::root ? " in " + name(waits.callee) : "",
                           seconds(waits.idle_after / waits.count)),
               "Keep such values on the GPU and read them every so many steps, as with a sum of losses in "
               "place of .item().");
  }

  // A GPU that only copies counts as busy, but its cores idle. A copy beside a kernel costs nothing.
  void blocking_copies(const GpuWork& work) {
    const double blocking = work.amounts[schema::gpu::blocking_copy_time];
    if (blocking == 0 || kernel_seconds_ == 0) return;
    const bool is_pageable = work.amounts[schema::gpu::pageable_copy_time] > blocking / 2;
    const double exposed = blocking - work.amounts[schema::gpu::hidden_copy_time];
    add({"gpu_blocking_copies"},
        claim_stalled(exposed) + claim_idle(work.idle * share_of(blocking, work.seconds)), work.from,
        "Blocking copies" + in(work.from),
        fmt::format("The host waits for {} of {} each{}.", times(work.count, "copy", "copies"),
                    work.bytes != 0 ? quantity(work.bytes / work.count, Unit::bytes)
                                    : seconds(work.seconds / work.count),
                    is_pageable ? ", in pageable memory" : ""),
        fmt::format("Keep the data on the GPU, or copy asynchronously{} while kernels run.",
                    is_pageable ? " from pinned memory (pin_memory=True, non_blocking=True)" : ""));
  }

  // The kernel that faulted counts as busy, but stands still.
  void migration(const GpuWork& work) {
    add({"gpu_migration"}, claim_stalled(work.seconds - work.amounts[schema::gpu::requested_migration_time]),
        work.from, "Unified memory migrates" + in(work.from),
        fmt::format("{} move in {}.", quantity(work.bytes, Unit::bytes), times(work.count, "piece")),
        "Prefetch the pages, or keep the host from touching them between kernels.");
  }

  void repeated_allocation(const GpuWork& work) {
    const double idle = claim_idle(work.idle + idle_in_releases_ * share_of(work.count, allocations_));
    add({"gpu_allocation_in_loop"}, idle, work.from,
        fmt::format("{}{}", work.is_in_loop ? "Allocation inside a loop" : "Repeated allocation",
                    in(work.from)),
        fmt::format("{} and their releases leave the GPU idle for {}.", times(work.count, "allocation"),
                    seconds(idle / devices_)),
        "Allocate once and reuse the memory, or use a pool.");
  }

  // Enough workers hide all of it, since they also run beside each other.
  void data_loader(const GpuIdleness& idle) {
    add(gpu_loader_kind, claim_idle(idle.seconds), idle.place,
        "The GPU waits for the data loader" + in(idle.place), extent_of(idle), std::string(loader_remedy));
  }

  // What follows a wait has been promised already, and lies in the largest of these.
  void host_work(const GpuIdleness& idle) {
    const double explained = std::min(idle.seconds, after_waits_);
    after_waits_ -= explained;
    const double own = std::min(idle.seconds - explained, idle_ - used_by_others_);
    const HostCall& place = idle.place;
    if (place.function == SiteId::root &&
        placeholder_at(tree_.site(place.callee)) == schema::Placeholder::unsampled) {
      add({.name = "gpu_idle", .has_saving = false}, own, {}, "The GPU idles while the host is not running",
          extent_of(idle) + " No sample says what the host did meanwhile.", "");
      return;
    }
    const std::string callee = place.callee != SiteId::root ? " in " + name(place.callee) : "";
    // What no code of the user's calls, such as Python's own end, cannot be moved beside the GPU's work.
    const bool is_foreign = place.function == SiteId::root && !callee.empty();
    const double saving = is_foreign ? 0 : claim_overlap(own);
    const bool can_overlap = saving >= least_;
    add({.name = "gpu_idle", .has_saving = can_overlap}, can_overlap ? saving : own, place,
        place.function == SiteId::root
            ? "The GPU idles while the host is" + (callee.empty() ? " in unknown code" : callee)
        : callee.empty() ? "The GPU idles while the host runs " + place_text(tree_, place)
                         : fmt::format("The GPU idles while {} is{}", place_text(tree_, place), callee),
        extent_of(idle),
        !can_overlap ? "Shorten it, or move it to the GPU."
        : saving < own
            ? "Launch the GPU's work before this, and wait for it afterwards. To shorten it could save more."
            : "Launch the GPU's work before this, and wait for it afterwards.");
  }

  const CallTree& tree_;
  const GpuProfile& profile_;
  double devices_, least_;
  std::vector<Finding>& findings_;
  double busy_ = 0, idle_ = 0, kernel_seconds_ = 0, operations_ = 0, idle_in_waits_ = 0;
  double allocations_ = 0, releases_ = 0, idle_in_releases_ = 0;
  double busy_left_ = 0, idle_left_ = 0, blocked_left_ = 0, after_waits_ = 0;
  double used_by_others_ = 0;
  double tiny_share_ = 0;  // of the idle time in waits
};

bool is_about_gpus(const Finding& finding) { return finding.kind.name.starts_with("gpu_"); }

// However fast the host becomes, the run lasts as long as a device is busy. The least busy one counts, since
// the others may only be waiting for it in a collective.
void bound_host_savings(double elapsed, std::span<const GpuDevice> devices, std::vector<Finding>& findings) {
  const GpuDevice device = std::ranges::min(devices, {}, &GpuDevice::busy);
  const double most = std::max(elapsed - device.busy, device.idle);
  for (Finding& finding : findings) {
    const FindingKind& kind = finding.kind;
    if (is_about_gpus(finding) || !kind.has_saving || finding.seconds <= most) continue;
    if (!kind.is_about_code() && !kind.moves_work) continue;
    finding.seconds = most;
    finding.detail += fmt::format(" The GPU is busy for all but {} of the run.", seconds(most));
  }
}

}  // namespace

double least_gpu_saving(std::span<const GpuDevice> devices) {
  double time = 0;
  for (const GpuDevice& device : devices) time += device.busy + device.idle;
  return std::max(least_share * time, seconds_per_ns);
}

void judge_gpu_work(const CallTree& tree, const GpuProfile& profile, std::span<const GpuDevice> devices,
                    std::vector<Finding>& findings) {
  GpuFinder(tree, profile, devices, findings).find();
}

void find_gpu_problems(const Evidence& evidence, std::vector<Finding>& findings) {
  const Analysis& analysis = evidence.analysis;
  const std::vector<GpuDevice> devices = gpu_devices(analysis);
  if (devices.empty()) return;
  const GpuProfile profile = read_gpu_profile(analysis, analysis.threads());
  judge_gpu_work(analysis.tree(), profile, devices, findings);
  judge_gpu_communication(analysis, profile, devices, findings);
}

// A wait for the loader costs only while the GPU has nothing to do. And what the driver does in tiny
// launches, such as allocating and locking, goes with them.
void credit_gpu_work(const Evidence& evidence, std::vector<Finding>& findings) {
  const std::vector<GpuDevice> devices = gpu_devices(evidence.analysis);
  if (devices.empty()) return;
  bound_host_savings(evidence.elapsed, devices, findings);
  std::set<SiteId> launching;
  for (const Finding& finding : findings) {
    if (finding.kind.name == "gpu_tiny_launches" && finding.site != SiteId::root)
      launching.insert(finding.site);
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.kind.name == "loader_wait" ||
           (launching.contains(finding.site) && !is_about_gpus(finding));
  });
}

}  // namespace sonde::viewer
