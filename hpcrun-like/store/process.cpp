#include "hpcrun-like/store/process.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <memory>

namespace sonde::runtime {

namespace {

// The ranks of a node compare their times, so a reading that was interrupted will not do.
std::uint64_t find_epoch_ns() {
  constexpr int attempts = 4;
  std::uint64_t epoch_ns = 0, least_ns = ~std::uint64_t{0};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const std::uint64_t before = now_ns(), real = clock_ns(CLOCK_REALTIME), took_ns = now_ns() - before;
    if (took_ns >= least_ns) continue;
    least_ns = took_ns;
    epoch_ns = real - before - took_ns / 2;
  }
  return epoch_ns;
}

}  // namespace

void begin_process(bool is_child) {
  std::construct_at(&process);
  process.pid = static_cast<int>(system_call(SYS_getpid));
  process.is_child = is_child;
  process.start_ns = now_ns();
  process.epoch_ns = find_epoch_ns();
  process.cpu_at_start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  system_call(SYS_getrusage, RUSAGE_SELF, &process.usage_at_start);
  system_call(SYS_getrusage, RUSAGE_CHILDREN, &process.children_at_start);
  process.began_paused = paused.exchange(false);
  if (process.began_paused) set_paused(true);
  struct stat stream{};
  system_call(SYS_fstat, STDERR_FILENO, &stream);
  process.stderr_device = stream.st_dev;
  process.stderr_inode = stream.st_ino;
}

bool set_paused(bool wanted) {
  if (paused.exchange(wanted) == wanted) return false;
  const auto change = wanted ? &PausedTime::begin : &PausedTime::end;
  (process.paused_cpu.*change)(clock_ns(CLOCK_PROCESS_CPUTIME_ID));
  (process.paused_wall.*change)(now_ns());
  return true;
}

}  // namespace sonde::runtime
