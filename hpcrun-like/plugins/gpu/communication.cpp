#include "hpcrun-like/plugins/gpu/communication.hpp"

#include <algorithm>

#include "hpcrun-like/plugins/gpu/exposure.hpp"

namespace sonde::gpu {
namespace {

using schema::nccl::BlockedRow;
using schema::nccl::CollectiveRow;
using schema::nccl::Need;

// The last time up to this one at which a kernel computed, or 0.
std::uint64_t computed_until(std::span<const Interval> computing, std::uint64_t time_ns) {
  const auto later = std::ranges::lower_bound(computing, time_ns, {}, &Interval::start_ns);
  return later == computing.begin() ? 0 : std::min(std::prev(later)->end_ns, time_ns);
}

// What the device does at an instant, NCCL apart. Instants come in order.
const Work* own_work_at(Sweep& sweep, std::uint64_t time_ns) {
  const auto& running = sweep.during({time_ns, time_ns + 1});
  const auto found = std::ranges::find(running, false, &Work::is_communication);
  return found != running.end() ? *found : nullptr;
}

// Other samples would blame the code that runs while the device is busy. See idleness.hpp.
std::vector<HostSample> samples_without_work(const Communication::Stretch& stretch) {
  std::vector<HostSample> all, kept;
  std::ranges::copy_if(stretch.host.samples, std::back_inserter(all), [&](const HostSample& sample) {
    return stretch.drivers.contains(sample.origin.profile);
  });
  std::ranges::sort(all, {}, &HostSample::time_ns);
  Sweep sweep(stretch.work);
  for (const HostSample& sample : all) {
    if (own_work_at(sweep, sample.time_ns) == nullptr) kept.push_back(sample);
  }
  return kept;
}

// The sample that stands for that time, or else the nearest. There is at least one.
Origin origin_near(std::span<const HostSample> samples, std::uint64_t time_ns) {
  const auto next = std::ranges::lower_bound(samples, time_ns, {}, &HostSample::time_ns);
  if (next == samples.begin()) return next->origin;
  const HostSample& before = *std::prev(next);
  const bool is_next =
      next != samples.end() && next->time_ns - time_ns <= std::max(next->weight_ns, time_ns - before.time_ns);
  return is_next ? next->origin : before.origin;
}

// A thread that loses its core between the two readings finds too little.
std::uint64_t find_epoch_ns() {
  std::uint64_t epoch_ns = 0;
  for (int reading = 0; reading < 5; ++reading) {
    const std::uint64_t real_ns = sonde_runtime_real_ns();
    epoch_ns = std::max(epoch_ns, real_ns - sonde_runtime_now_ns());
  }
  return epoch_ns;
}

std::uint64_t context_in(Stream& first, const Work& work) {
  if (work.stream == nullptr || work.item == Item::lost) return 0;
  return static_cast<std::uint64_t>(
      work.stream == &first
          ? work.item
          : sonde_runtime_link(first.profile(), sonde_runtime_profile_id(work.stream->profile()), work.item));
}

}  // namespace

void Communication::ask_what_it_does(Kernel& kernel) {
  const Work& work = kernel.work;
  kernel.described = take_collective(kernel.correlation, work.time.end_ns != 0);
  if (!kernel.described || work.time.end_ns == 0) return;
  const Collective& collective = kernel.described->collective;
  if (auto* row = runtime::find_row<CollectiveRow>(
          work.stream->profile(), {static_cast<std::uint64_t>(work.item), collective.communicator,
                                   static_cast<std::uint64_t>(collective.operation)})) {
    row->ranks = collective.ranks;
    ++row->count;
    row->bytes += collective.bytes;
    row->ns += work.time.length();
  }
}

void Communication::add(const Work& work, std::uint64_t correlation) {
  work.stream->charge(work.item, metrics.communication_time, work.time.length());
  Kernel kernel{work, correlation};
  ask_what_it_does(kernel);
  if (work.time.end_ns != 0) kernels_.push_back(std::move(kernel));
}

void Communication::open_windows(std::uint64_t since_ns, Stream& first) {
  runtime::define_tables<WindowsRow, PartRow, InstantRow, BlockedRow>();
  runtime::Profile* profile = first.profile();
  auto* row = add_row<WindowsRow>(profile);
  if (row == nullptr) return;
  epoch_ns_ = find_epoch_ns();
  since_ns_ = measured_until_ns_ = since_ns;
  row->since_ns = epoch_ns_ + since_ns;
  windows_.emplace(
      *row, [=] { return add_row<PartRow>(profile); }, [=] { return add_row<InstantRow>(profile); });
}

void Communication::record_call(const Kernel& kernel, std::uint64_t entry_ns, Stream& first) {
  const Interval& time = kernel.work.time;
  const PartRow call{.context = context_in(first, kernel.work),
                     .start_ns = epoch_ns_ + time.start_ns,
                     .entry_ns = epoch_ns_ + entry_ns,
                     .exit_ns = epoch_ns_ + time.end_ns,
                     .need = static_cast<std::uint64_t>(Need::unknown)};
  if (auto* row = runtime::find_row<BlockedRow>(first.profile(), {call.context}))
    row->ns += time.end_ns - entry_ns;
  if (!kernel.described || kernel.described->parts.empty()) return windows_->add({&call, 1});
  const Collective& collective = kernel.described->collective;
  std::vector<PartRow> rows;
  for (const Part& part : kernel.described->parts) {
    rows.push_back({call.context, call.start_ns, call.entry_ns, call.exit_ns,
                    static_cast<std::uint64_t>(part.need), collective.communicator, part.number,
                    collective.rank, part.peer, collective.ranks});
  }
  windows_->add(rows);
}

void Communication::record_instants(Interval time, const Stretch& stretch, Stream& first) {
  std::vector<HostSample> idle;  // the instants with no work, and the call that the host was in
  Sweep sweep(stretch.work);
  for (const std::uint64_t instant :
       windows_->instants_in({epoch_ns_ + time.start_ns, epoch_ns_ + time.end_ns})) {
    if (const Work* work = own_work_at(sweep, instant - epoch_ns_)) {
      windows_->add({context_in(first, *work), instant});
    } else {
      idle.push_back({instant - epoch_ns_});
    }
  }
  if (idle.empty()) return;
  for (const HostCall& call : stretch.host.calls) {
    for (auto inside = std::ranges::lower_bound(idle, call.time.start_ns, {}, &HostSample::time_ns);
         inside != idle.end() && inside->time_ns < call.time.end_ns; ++inside) {
      if (stretch.drivers.contains(call.origin.profile)) inside->origin = call.origin;
    }
  }
  std::vector<HostSample> samples = samples_without_work(stretch);
  if (samples.empty() || last_sample_.time_ns < samples.front().time_ns)
    samples.insert(samples.begin(), last_sample_);
  for (const HostSample& instant : idle) {
    const Origin origin =
        instant.origin.profile != 0 ? instant.origin : origin_near(samples, instant.time_ns);
    if (origin.profile != 0)
      windows_->add({static_cast<std::uint64_t>(first.node({origin})), epoch_ns_ + instant.time_ns});
  }
  for (const HostSample& sample : samples) {
    if (sample.time_ns < time.end_ns) last_sample_ = sample;
  }
}

void Communication::settle(const Stretch& stretch, Stream& first) {
  const std::uint64_t started_ns = first_communicator_ns();
  if (started_ns == 0 && kernels_.empty()) return;
  const std::vector<Interval> computing = computing_in(stretch.work);
  for_each_exposed(
      stretch.time, stretch.work, &Work::is_communication, computing,
      [](const Work& work, std::uint64_t ns) { work.stream->charge(work.item, metrics.exposed_time, ns); });

  for (Interval time : stretch.measured) {
    time.start_ns = std::max({time.start_ns, stretch.time.start_ns, started_ns});
    if (started_ns == 0 || time.start_ns >= time.end_ns) continue;
    if (!windows_) open_windows(time.start_ns, first);
    if (!windows_) break;
    const PartRow pause{.entry_ns = epoch_ns_ + measured_until_ns_,
                        .exit_ns = epoch_ns_ + time.start_ns,
                        .need = static_cast<std::uint64_t>(Need::paused)};
    if (pause.entry_ns < pause.exit_ns) windows_->add({&pause, 1});
    measured_until_ns_ = time.end_ns;
    record_instants(time, stretch, first);
  }

  const auto end_of = [](const Kernel& kernel) { return kernel.work.time.end_ns; };
  std::ranges::stable_sort(kernels_, {}, end_of);
  const auto running = std::ranges::upper_bound(kernels_, stretch.time.end_ns, {}, end_of);
  for (Kernel& kernel : std::span(kernels_.begin(), running)) {
    if (!kernel.described) ask_what_it_does(kernel);
    const auto [start_ns, end_ns] = kernel.work.time;
    const std::uint64_t entry_ns =
        std::max({start_ns, since_ns_, occupied_until_ns_, computed_until(computing, end_ns)});
    if (windows_ && entry_ns <= end_ns) record_call(kernel, entry_ns, first);
    occupied_until_ns_ = std::max(occupied_until_ns_, end_ns);
  }
  kernels_.erase(kernels_.begin(), running);
  occupied_until_ns_ = std::max(occupied_until_ns_, computed_until(computing, stretch.time.end_ns));
}

}  // namespace sonde::gpu
