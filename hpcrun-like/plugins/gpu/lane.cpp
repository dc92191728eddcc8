#include "hpcrun-like/plugins/gpu/lane.hpp"

namespace sonde::gpu {

bool Lane::drain(Launches& launches, HostActivity& host) {
  const bool was_closed = is_closed_;
  const std::uint32_t end = written_.load(std::memory_order_acquire);
  for (std::uint32_t next = read_.load(std::memory_order_relaxed); next != end; ++next)
    read(marks_[next % capacity], launches, host);
  read_.store(end, std::memory_order_release);
  return !was_closed;
}

void Lane::read(const Mark& mark, Launches& launches, HostActivity& host) {
  const auto launch_at = [&](const Mark& call) {
    return Launch{{profile_, call.item}, mark.time_ns, mark.expect, call.is_blocking, call.is_ignored};
  };
  switch (mark.kind) {
    case Mark::Kind::sample: host.samples.push_back({mark.time_ns, mark.value, {profile_, mark.item}}); break;
    case Mark::Kind::begin:
      cut_open_call(mark.time_ns, host);
      open_call_ = mark;
      if (mark.value != 0) launches.add(mark.value, launch_at(mark));
      break;
    case Mark::Kind::nested:
      if (open_call_ && mark.value != open_call_->value) {
        Launch launch = launch_at(*open_call_);
        if (mark.expect == Expect::none) launch.outer = open_call_->value;
        launches.add(mark.value, launch);
      }
      break;
    case Mark::Kind::prefetch:
      if (open_call_ && !open_call_->is_ignored)
        host.prefetches.push_back({open_call_->time_ns, 0, {profile_, open_call_->item}});
      break;
    case Mark::Kind::cancel: launches.cancel(mark.value); break;
    case Mark::Kind::end:
      if (cut_open_call(mark.time_ns, host)) host.calls.back().ends_wait = open_call_->is_blocking;
      open_call_.reset();
      break;
  }
}

bool Lane::cut_open_call(std::uint64_t horizon_ns, HostActivity& host) {
  if (!open_call_ || open_call_->is_ignored || open_call_->time_ns >= horizon_ns) return false;
  host.calls.push_back({{open_call_->time_ns, horizon_ns}, {profile_, open_call_->item}});
  open_call_->time_ns = horizon_ns;
  return true;
}

}  // namespace sonde::gpu
