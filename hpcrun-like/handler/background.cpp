#include "hpcrun-like/handler/background.hpp"

#include <linux/futex.h>
#include <sys/prctl.h>

#include "hpcrun-like/handler/private_task.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/storage.hpp"

namespace sonde::runtime {
namespace {

constexpr std::uint64_t shortest_interval_ns = 250'000'000;
constexpr std::uint64_t longest_interval_ns = 60 * ns_per_second;

alignas(16) char stack[32 << 10];
std::atomic<int> thread_id = 0;
std::atomic<int> stopping = 0;

// True once all of the program's threads have left by a bare system call, unseen by the C library.
bool is_alone() {
  char buffer[512];
  bool leader_ended = false;
  for_each_line("/proc/self/stat", buffer, [&](std::string_view line) {
    line.remove_prefix(line.rfind(')') + 1);
    leader_ended = line.starts_with(" Z");
    return false;
  });
  return leader_ended && read_status_number("Threads") <= 2;
}

void serve(void* /*unused*/) {
  system_call(SYS_prctl, PR_SET_NAME, "sonde");
  for (;;) {
    // A long job writes seldom, to spare the file server: what a kill can cost stays under 1% of the run.
    const std::uint64_t age_ns = now_ns() - process.start_ns;
    const timespec interval =
        to_timespec(std::clamp(age_ns / 200, shortest_interval_ns, longest_interval_ns));
    system_call(SYS_futex, &stopping, FUTEX_WAIT_PRIVATE, 0, &interval);
    if (stopping != 0) return;
    update_status();
    flush_blocks();
    if (is_alone()) return;
  }
}

}  // namespace

void start_background_thread() {
  if ((!configuration.buffered && !configuration.heartbeat) || thread_id != 0) return;
  stopping = 0;
  if (!start_private_thread(&serve, stack + sizeof stack, thread_id)) {
    add_note("No background thread could be started, so a killed process loses more than its last second.");
  }
}

bool stop_background_thread() {
  const int id = thread_id;
  if (id == 0 || stopping.exchange(1) != 0) return false;
  system_call(SYS_futex, &stopping, FUTEX_WAKE_PRIVATE, 1);
  const timespec moment = to_timespec(200'000);
  do {
    system_call(SYS_nanosleep, &moment, nullptr);
  } while (system_call(SYS_tgkill, process.pid, id, 0) == 0);
  return true;
}

void forget_background_thread() { thread_id = 0; }

}  // namespace sonde::runtime
