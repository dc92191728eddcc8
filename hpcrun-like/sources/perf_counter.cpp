#include "hpcrun-like/sources/perf_counter.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/handler/private_task.hpp"
#include "hpcrun-like/handler/sampling_signal.hpp"
#include "hpcrun-like/sources/source.hpp"

namespace sonde::runtime {
namespace {

using measurement::page_size;

constexpr std::size_t mapped_size = 2 * page_size;  // the control page, and a ring of one page

long route_overflows(int descriptor, int thread_id) {
  const f_owner_ex owner{F_OWNER_TID, thread_id};
  long result = system_call(SYS_fcntl, descriptor, F_SETOWN_EX, &owner);
  if (result == 0) result = system_call(SYS_fcntl, descriptor, F_SETSIG, sampling_signal);
  return result == 0 ? system_call(SYS_fcntl, descriptor, F_SETFL, O_ASYNC) : result;
}

}  // namespace

int PerfCounter::open(perf_event_attr attributes) {
  attributes.size = PERF_ATTR_SIZE_VER2;
  attributes.disabled = 1;
  attributes.sample_type = PERF_SAMPLE_READ;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.wakeup_events = 1;
  const auto thread_id = static_cast<int>(system_call(SYS_gettid));
  long result = 0;
  privately([&] {
    const PrivateFile event(
        system_call(SYS_perf_event_open, &attributes, thread_id, -1, -1, PERF_FLAG_FD_CLOEXEC));
    result = -event.error();
    if (result == 0 && attributes.sample_period != 0) result = route_overflows(event.get(), thread_id);
    if (result == 0)
      result = system_call(SYS_mmap, 0, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (result > 0) system_call(SYS_ioctl, event.get(), PERF_EVENT_IOC_ENABLE, 0);
  });
  last_ = {};
  page_ = result > 0 ? reinterpret_cast<perf_event_mmap_page*>(result) : nullptr;
  return result > 0 ? 0 : static_cast<int>(-result);
}

void PerfCounter::close() {
  unmap_memory(page_, mapped_size);
  page_ = nullptr;
}

PerfCounter::Progress PerfCounter::take_overflows() {
  if (page_ == nullptr) return {};
  const auto* ring = reinterpret_cast<const std::uint64_t*>(reinterpret_cast<const char*>(page_) + page_size);
  const auto word_at = [&](std::uint64_t offset) { return ring[offset % page_size / sizeof *ring]; };
  const std::uint64_t head = __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE);
  Progress progress;
  Reading latest = last_;
  for (std::uint64_t at = page_->data_tail; at < head;) {
    const auto header = __builtin_bit_cast(perf_event_header, word_at(at));
    if (header.size == 0) break;
    // After its header, a loss has an id and a count, and a sample the three words of a Reading.
    if (header.type == PERF_RECORD_LOST) progress.overflows += word_at(at + 16);
    if (header.type == PERF_RECORD_SAMPLE) {
      latest = {word_at(at + 8), word_at(at + 16), word_at(at + 24)};
      ++progress.overflows;
    }
    at += header.size;
  }
  __atomic_store_n(&page_->data_tail, head, __ATOMIC_RELEASE);
  const std::uint64_t enabled_ns = latest.enabled_ns - last_.enabled_ns;
  const std::uint64_t running_ns = latest.running_ns - last_.running_ns;
  progress.count = scale_multiplexed(latest.count - last_.count, enabled_ns, running_ns);
  progress.multiplexed = running_ns < enabled_ns;
  last_ = latest;
  return progress;
}

std::uint64_t PerfCounter::take_count() {
  if (page_ == nullptr) return 0;
  const auto count = static_cast<std::uint64_t>(__atomic_load_n(&page_->offset, __ATOMIC_RELAXED));
  const std::uint64_t advance = count - std::min(count, last_.count);
  last_.count += advance;
  return advance;
}

}  // namespace sonde::runtime
