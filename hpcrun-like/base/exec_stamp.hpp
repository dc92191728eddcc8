// The clocks of a process at the moment when it asks for another program. They travel in the environment, so
// that the runtime in that program can tell how long the loader and the earlier constructors have waited.
//
// An environment is inherited by more than that one program. So a stamp names its process, and is wiped when
// it is read. Nothing here allocates or calls the C library: the caller may be the child of a vfork.
#pragma once

#include <fcntl.h>

#include <ctime>

#include "hpcrun-like/base/saturating.hpp"
#include "hpcrun-like/base/schedstat.hpp"
#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/base/text.hpp"

namespace sonde::runtime {

inline constexpr char exec_stamp_variable[] = "SONDE_EXEC";

struct StartUpWaits {
  std::uint64_t ready_ns = 0;
  std::uint64_t blocked_ns = 0;
};

struct ExecStamp {
  std::uint64_t pid = 0;
  std::uint64_t parent_pid = 0;  // in its place, for a process that does not exist yet
  std::uint64_t wall_ns = 0;
  std::uint64_t cpu_ns = 0;  // this and the next are the thread's, and go on through an exec
  std::uint64_t run_delay_ns = 0;

  static ExecStamp of_this_thread() {
    return {.pid = static_cast<std::uint64_t>(system_call(SYS_getpid)),
            .wall_ns = read_clock(CLOCK_MONOTONIC),
            .cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID),
            .run_delay_ns = read_run_delay()};
  }

  static ExecStamp of_new_child() {
    return {.parent_pid = static_cast<std::uint64_t>(system_call(SYS_getpid)),
            .wall_ns = read_clock(CLOCK_MONOTONIC)};
  }

  static ExecStamp from_text(std::string_view text) {
    const auto next = [&] { return to_number(take_field(text, ',')); };
    return {next(), next(), next(), next(), next()};
  }

  Text<128> text() const {
    Text<128> text;
    return text.assign(pid, ",", parent_pid, ",", wall_ns, ",", cpu_ns, ",", run_delay_ns);
  }

  bool is_for_this_process() const {
    return parent_pid != 0 ? parent_pid == static_cast<std::uint64_t>(system_call(SYS_getppid))
                           : pid == static_cast<std::uint64_t>(system_call(SYS_getpid));
  }

  StartUpWaits waits_until_now() const {
    constexpr std::uint64_t worth_a_file_ns = 500'000;
    const std::uint64_t off_cpu_ns =
        saturating_sub(saturating_sub(read_clock(CLOCK_MONOTONIC), wall_ns),
                       saturating_sub(read_clock(CLOCK_THREAD_CPUTIME_ID), cpu_ns));
    if (off_cpu_ns < worth_a_file_ns) return {.ready_ns = off_cpu_ns};
    const std::uint64_t ready_ns = std::min(off_cpu_ns, saturating_sub(read_run_delay(), run_delay_ns));
    return {ready_ns, off_cpu_ns - ready_ns};
  }

 private:
  static std::uint64_t read_clock(clockid_t clock) {
    timespec time{};
    system_call(SYS_clock_gettime, clock, &time);
    return as_ns(time);
  }

  static std::uint64_t read_run_delay() {
    const long file = system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    char buffer[Schedstat::longest_line];
    const std::string_view line(buffer, std::max(system_call(SYS_read, file, buffer, sizeof buffer), 0L));
    system_call(SYS_close, file);
    return Schedstat::from_text(line).run_delay_ns;
  }
};

}  // namespace sonde::runtime
