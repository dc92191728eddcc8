#include "hpcrun-like/handler/process.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <memory>

#include "hpcrun-like/handler/observer.hpp"
#include "hpcrun-like/handler/storage.hpp"

namespace sonde::runtime {
namespace {

constexpr int standard_error = 2;

std::uint64_t elapsed_ns(const timeval& from, const timeval& to) {
  return (to.tv_sec - from.tv_sec) * ns_per_second + (to.tv_usec - from.tv_usec) * 1000;
}

// A closed pipe would raise SIGPIPE, and a full one would block.
bool can_write_to_stderr() {
  struct stat now{};
  pollfd readiness{standard_error, POLLOUT, 0};
  return system_call(SYS_fstat, standard_error, &now) == 0 && now.st_dev == process.stderr_device &&
         now.st_ino == process.stderr_inode && system_call(SYS_poll, &readiness, 1, 0) == 1 &&
         readiness.revents == POLLOUT && (!S_ISREG(now.st_mode) || may_grow_file_to(now.st_size + 4096));
}

iovec piece(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

}  // namespace

void begin_process(bool is_child) {
  std::construct_at(&process);
  process.pid = static_cast<int>(system_call(SYS_getpid));
  process.is_child = is_child;
  process.start_ns = now_ns();
  process.epoch_ns = clock_ns(CLOCK_REALTIME) - process.start_ns;
  system_call(SYS_getrusage, RUSAGE_SELF, &process.usage_at_start);
  if (paused.exchange(false)) set_paused(true);
  struct stat stream{};
  system_call(SYS_fstat, standard_error, &stream);
  process.stderr_device = stream.st_dev;
  process.stderr_inode = stream.st_ino;
}

void set_paused(bool wanted) {
  if (paused.exchange(wanted) == wanted) return;
  const auto change = wanted ? &PausedTime::begin : &PausedTime::end;
  (process.paused_cpu.*change)(clock_ns(CLOCK_PROCESS_CPUTIME_ID));
  (process.paused_wall.*change)(now_ns());
  if (observer != nullptr) observer->paused(wanted, now_ns());
}

void update_status() {
  measurement::FileHeader* header = file_header();
  if (header == nullptr) return;
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_SELF, &usage);
  measurement::ProcessStatus& status = header->status;
  status.user_ns = elapsed_ns(process.usage_at_start.ru_utime, usage.ru_utime);
  status.system_ns = elapsed_ns(process.usage_at_start.ru_stime, usage.ru_stime);
  // Until it has grown, this figure may be that of the process that started this one.
  if (usage.ru_maxrss > process.usage_at_start.ru_maxrss) status.peak_memory_bytes = usage.ru_maxrss * 1024;
  status.paused_cpu_ns = process.paused_cpu.total(clock_ns(CLOCK_PROCESS_CPUTIME_ID));
  status.updated_ns = process.epoch_ns + now_ns();
}

void warn(std::string_view message) {
  add_note(message);
  if (!can_write_to_stderr()) return;
  Text<48> prefix;
  prefix.assign("sonde: warning: ");
  if (configuration.has_rank) prefix.append("rank ", configuration.rank, ": ");
  const iovec line[] = {piece(prefix.view()), piece(message), piece("\n")};
  system_call(SYS_writev, standard_error, line, std::size(line));
}

}  // namespace sonde::runtime
