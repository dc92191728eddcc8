#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstdint>

#include "hpcrun-like/arch/counters.hpp"
#include "hpcrun-like/arch/system_call.hpp"
#include "hpcrun-like/arch/thread_state.hpp"

namespace sonde::arch {

// The calling thread's length of SVE's vectors, or else NEON's. The kernel is asked, since an instruction
// would trap without SVE, and with it would make every switch of threads dearer.
inline unsigned widest_vector_bits() {
  constexpr int get_length = 51;  // PR_SVE_GET_VL, which older headers lack
  constexpr long length_mask = 0xffff;
  const long answer = runtime::system_call(SYS_prctl, get_length);
  return answer > 0 ? 8 * static_cast<unsigned>(answer & length_mask) : 128;
}

// Only the kernel may read the registers that describe caches.
inline constexpr bool tells_cache_size = false;
inline std::uint64_t largest_cache_bytes() { return 0; }

// By their numbers in an instruction.
inline constexpr unsigned general_register_count = 31;

inline std::int64_t general_register(const ucontext_t& context, unsigned number) {
  return static_cast<std::int64_t>(context.uc_mcontext.regs[number]);
}

inline std::uint64_t interrupted_address(const ucontext_t& context) { return context.uc_mcontext.pc; }

// A bit for each vector register whose first 128 bits seem to hold a denormal, in a thread that has had an
// underflow. No flag tells of a denormal operand, unless it is flushed to zero.
inline std::uint32_t registers_with_denormals(const ucontext_t& context) {
  // The kernel's fpsimd_context, which is the first record after the general registers.
  struct [[gnu::may_alias]] VectorState {
    std::uint32_t magic, size, status, control;
    std::uint32_t words[32][4];
  };
  constexpr std::uint32_t magic = 0x46508001, underflow = 1 << 3, flush_to_zero = 1 << 24, traps = 0x9f00;
  const auto* state = reinterpret_cast<const VectorState*>(context.uc_mcontext.__reserved);
  // A handler inherits the control register, so `time_multiplications` would trap too.
  if (state->magic != magic || (state->status & underflow) == 0 ||
      (state->control & (flush_to_zero | traps)) != 0)
    return 0;
  std::uint32_t found = 0;
  for (unsigned number = 0; number < std::size(state->words); ++number) {
    for (const std::uint32_t word : state->words[number])
      found |= may_be_part_of_denormal(word) ? 1U << number : 0;
  }
  return found;
}

// The clock's ticks for a chain of multiplications of the double with these bits. Only for a signal handler,
// whose floating-point flags are dropped. The chain is long, since a tick can be 40 ns.
inline std::uint64_t time_multiplications(std::uint64_t bits) {
  constexpr int attempts = 3, length = 2048;
  std::uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::uint64_t level = bits;
    int left = length;
    asm volatile("isb");
    const std::uint64_t start = time_stamp();
    asm volatile(
        "ldr d0, %0\nfmov d1, #1.0\n"
        "1: fmul d0, d0, d1\nstr d0, %0\nsubs %w1, %w1, #1\nb.ne 1b\nisb"
        : "+m"(level), "+r"(left)
        :
        : "v0", "v1", "cc");
    least = std::min(least, time_stamp() - start);
  }
  return least;
}

}  // namespace sonde::arch
