#include "hpcrun-like/handler/page_faults.hpp"

#include <algorithm>
#include <utility>

#include "common/schema/system.hpp"
#include "common/schema/timeline.hpp"
#include "hpcrun-like/store/process.hpp"
#include "hpcrun-like/store/rows.hpp"

namespace sonde::runtime {
namespace {

void charge_new_pages(Profile& profile, Item item, std::uint64_t ns) {
  auto* row = row_at<schema::timeline::NewPagesRow>(profile, item);
  if (row == nullptr) return;
  row->ns += ns;
  row->last_ns = process.epoch_ns + now_ns();
  if (row->first_ns == 0) row->first_ns = row->last_ns;
}

}  // namespace

void charge_page_faults(Thread& thread, Item item, std::uint64_t weight_ns) {
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  const long faults = usage.ru_minflt - std::exchange(thread.timer.faults, usage.ru_minflt);
  const auto kib_per_page = static_cast<long>(kernel_page_size >> 10);
  const long new_pages =
      (usage.ru_maxrss - std::exchange(thread.timer.peak_kib, usage.ru_maxrss)) / kib_per_page;
  // Until it has risen, the peak may be that of the process that started this one.
  const bool is_own_peak =
      usage.ru_maxrss > process.usage_at_start.ru_maxrss || usage.ru_minflt * kib_per_page > usage.ru_maxrss;
  auto* row = faults > 0 ? row_at<schema::system::FaultRow>(thread.profile, item) : nullptr;
  if (row == nullptr) return;
  row->faults += faults;
  row->ns += weight_ns;
  const std::uint64_t repeated_ns =
      is_own_peak ? weight_ns / faults * (faults - std::clamp(new_pages, 0L, faults)) : 0;
  row->repeated_ns += repeated_ns;
  if (new_pages > 0 || !is_own_peak) charge_new_pages(thread.profile, item, weight_ns - repeated_ns);
}

}  // namespace sonde::runtime
