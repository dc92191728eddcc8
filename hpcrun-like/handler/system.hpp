// The kernel, reached without libc: nothing here can be interposed, sets errno or is a cancellation point.
#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <type_traits>

namespace sonde::runtime {

inline constexpr std::uint64_t ns_per_second = 1'000'000'000;

template <class T>
long as_word(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

// A failure comes back as the negated error number.
template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  const long words[6] = {as_word(arguments)...};
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

// Zeroed pages that cost nothing until they are touched; null if there are none.
void* map_memory(std::size_t size);
void unmap_memory(void* start, std::size_t size);

// Returns 0 or an error number.
int write_at(int file, const void* data, std::size_t size, std::uint64_t offset);

// Finds the kernel's own clock_gettime, which takes 30 ns instead of a system call's hundreds.
void use_vdso_clock(std::uintptr_t vdso);
std::uint64_t clock_ns(clockid_t clock);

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
