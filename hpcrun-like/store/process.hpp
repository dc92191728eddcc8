// What all threads of the measured process share.
#pragma once

#include <sys/resource.h>

#include <atomic>

#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/unwind/unwinder.hpp"

namespace sonde::runtime {

enum class UnwinderChoice : std::uint8_t { fast, libunwind, verify };

// Fixed before the first sample.
struct Configuration {
  const char* directory = nullptr;  // of the measurement, absolute
  const char* rank_directory = nullptr;
  const char* host = nullptr;
  const char* program = nullptr;
  std::uint32_t rank = 0;
  std::uint32_t rank_count = 0;
  bool has_rank = false;
  bool traced = false;
  bool is_file_local = false;  // so that writing it burdens no server
  bool is_go = false;
  bool is_automatic = false;   // by `sonde auto`: the user has not asked, and is told nothing
  bool merges_threads = true;  // a new thread goes on in the profile of a finished one
  bool profile_children = false;
  bool python = false;
  std::uint64_t period_ns = 0;  // about how far apart samples are
  int launch_pid = 0;
  std::uint64_t launcher_cpu_ns = 0;  // what that process had used when it became the program
  UnwinderChoice unwinder = UnwinderChoice::fast;
  unwind::Options unwinding;
};

// Adds up the stretches for which measurement was off, on one clock.
class PausedTime {
 public:
  void begin(std::uint64_t now) { state_ = (state_ / 2 - now) * 2 + 1; }
  void end(std::uint64_t now) { state_ = total(now) * 2; }
  std::uint64_t total(std::uint64_t now) const {
    const std::uint64_t state = state_;
    return (state + (state % 2 != 0 ? 2 * now : 0)) / 2;
  }

 private:
  // One word, for readers in signal handlers: twice the total, or while off, twice the total less the time at
  // which that began, plus one.
  std::atomic<std::uint64_t> state_ = 0;
};

// Starts afresh in the child of a fork.
struct Process {
  int pid = 0;
  bool is_child = false;
  std::uint64_t start_ns = 0;  // monotonic, like every time in the runtime
  std::uint64_t epoch_ns = 0;  // added to such a time, gives the time since 1970
  rusage usage_at_start{};     // the kernel's figures survive exec
  rusage children_at_start{};
  std::uint64_t cpu_at_start_ns = 0;
  std::uint64_t stderr_device = 0;  // with the inode, tells whether descriptor 2 has been reused
  std::uint64_t stderr_inode = 0;
  std::atomic<bool> has_threads_of_plugins = false;
  bool began_paused = false;
  std::atomic<bool> has_data = false;              // from samples
  std::atomic<bool> has_exact_data = false;        // from intercepted calls, or a note
  std::atomic<bool> has_generated_code = false;    // a call path has had code that is in no binary
  std::atomic<bool> may_have_new_jitdump = false;  // one has since the last search for such a file
  std::atomic<std::uint32_t> timelines = 0;
  std::atomic<std::uint32_t> slowdown = 1;  // see time/slowdown.hpp for these
  std::atomic<std::uint64_t> windows_ns = 0, window_from_ns = 0, window_to_ns = 0;
  std::atomic<std::uint64_t> cache_bytes;  // the largest, where only the kernel tells
  PausedTime paused_cpu;
  PausedTime paused_wall;
};

inline constinit Configuration configuration;
inline constinit Process process;
inline constinit std::atomic<bool> paused = false;

// Points into a page that the kernel zeroes in a child, however that was made.
inline constinit const bool* measuring_flag = nullptr;

// A thread that was started before the runtime must also see all that was set up before the flag.
inline bool is_measuring() {
  return measuring_flag != nullptr && __atomic_load_n(measuring_flag, __ATOMIC_ACQUIRE);
}

// False also in the child of a vfork, which shares the parent's memory.
inline bool is_measuring_this_process() { return is_measuring() && system_call(SYS_getpid) == process.pid; }

void begin_process(bool is_child);

// Switches measurement off or on for all threads. False if it was so already.
bool set_paused(bool wanted);

}  // namespace sonde::runtime
