// Memory, clocks and signal masks, by bare system calls.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "hpcrun-like/arch/system_call.hpp"

namespace sonde::runtime {

inline constexpr std::uint64_t ns_per_second = 1'000'000'000;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

// AArch64's kernels have pages of 4, 16 or 64 KiB. The runtime sets the true size before anything else. The
// measurement format has a page size of its own.
inline constexpr std::size_t least_page_size = 4096;
inline constinit std::size_t kernel_page_size = least_page_size;

// Zeroed pages that cost nothing until they are touched; null if there are none.
void* map_memory(std::size_t size);
void unmap_memory(void* start, std::size_t size);

// Fails where a plain copy would fault. `thread_id` is any living thread of this process.
bool copy_memory(int thread_id, std::uintptr_t from, void* to, std::size_t size);

// Returns 0 or an error number.
int write_at(int file, const void* data, std::size_t size, std::uint64_t offset);

// Writing past the limit on file sizes raises SIGXFSZ.
bool may_grow_file_to(std::uint64_t size);

// Finds the kernel's own clock_gettime, which takes 30 ns instead of a system call's hundreds.
void use_vdso_clock(std::uintptr_t vdso);
std::uint64_t clock_ns(clockid_t clock);

inline std::uint64_t now_ns() { return clock_ns(CLOCK_MONOTONIC); }

// A thread's CPU time: exact, or as the kernel's tick samples it. Each reads 0 once the thread has ended.
enum class CpuClock : std::uint8_t { ticked, ticked_in_user_code, exact };

// The kernel's encoding, as in pthread_getcpuclockid. Thread 0 is the caller.
constexpr clockid_t clock_of(int thread_id, CpuClock kind) {
  return ~thread_id * 8 + 4 + static_cast<int>(kind);
}

inline std::uint64_t cpu_ns(int thread_id = 0, CpuClock kind = CpuClock::exact) {
  return clock_ns(clock_of(thread_id, kind));
}

inline int own_thread_id() { return static_cast<int>(system_call(SYS_gettid)); }

// Sleeps while the word has this value, but may return sooner.
void sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value, std::uint64_t longest_ns);
void wake_sleepers(std::atomic<std::uint32_t>& word);

// For short waits on another thread. Yielding would never end under real-time scheduling.
void sleep_a_moment();

constexpr timespec to_timespec(std::uint64_t ns) {
  return {static_cast<time_t>(ns / ns_per_second), static_cast<long>(ns % ns_per_second)};
}

constexpr std::uint64_t as_ns(const timespec& time) { return time.tv_sec * ns_per_second + time.tv_nsec; }

// The kernel's form of a signal set.
using SignalMask = std::uint64_t;

constexpr SignalMask mask_of(int signal) { return SignalMask{1} << (signal - 1); }

// Returns the mask as it was.
SignalMask change_signal_mask(int how, SignalMask mask);

class AllSignalsBlocked {
 public:
  AllSignalsBlocked();
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked();

 private:
  SignalMask before_;
};

}  // namespace sonde::runtime
