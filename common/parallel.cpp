#include "common/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace sonde {

unsigned allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t, unsigned)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto serve = [&](unsigned worker) {
    try {
      for (std::size_t item = next++; item < count && !failed; item = next++) work(item, worker);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (unsigned worker = 1; worker < threads && worker < count; ++worker)
      helpers.emplace_back(serve, worker);
    serve(0);
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_for_light(std::size_t count, unsigned threads,
                        const std::function<void(std::size_t, unsigned)>& work) {
  constexpr std::size_t lot_size = 100;
  parallel_for((count + lot_size - 1) / lot_size, threads, [&](std::size_t lot, unsigned worker) {
    for (std::size_t item = lot * lot_size; item < std::min(count, (lot + 1) * lot_size); ++item)
      work(item, worker);
  });
}

}  // namespace sonde
