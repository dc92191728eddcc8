#pragma once

#include <cpuid.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>

#include "hpcrun-like/arch/thread_state.hpp"

namespace sonde::arch {

struct Leaf {
  unsigned a = 0, b = 0, c = 0, d = 0;
};

inline Leaf ask_processor(unsigned leaf, unsigned part = 0) {
  Leaf answer;
  __cpuid_count(leaf, part, answer.a, answer.b, answer.c, answer.d);
  return answer;
}

// Of floating-point vectors. The kernel too must have switched the wider registers on.
inline unsigned widest_vector_bits() {
  constexpr unsigned avx_state = 0x6, avx512_state = 0xe6;
  const unsigned features = ask_processor(1).c;
  if ((features & bit_OSXSAVE) == 0 || (features & bit_AVX) == 0) return 128;
  unsigned states = 0, high = 0;
  asm volatile("xgetbv" : "=a"(states), "=d"(high) : "c"(0));
  if ((states & avx512_state) == avx512_state && (ask_processor(7).b & bit_AVX512F) != 0) return 512;
  return (states & avx_state) == avx_state ? 256 : 128;
}

inline constexpr bool tells_cache_size = true;

// Intel and AMD list their caches alike, under different numbers. 0 if neither answers.
inline std::uint64_t largest_cache_bytes() {
  constexpr unsigned intel = 4, amd = 0x8000001d, most_caches = 8;
  for (const unsigned leaf : {intel, amd}) {
    if (ask_processor(leaf & 0x80000000).a < leaf) continue;
    std::uint64_t largest = 0;
    for (unsigned part = 0; part < most_caches; ++part) {
      const Leaf cache = ask_processor(leaf, part);
      if ((cache.a & 0x1f) == 0) break;
      const std::uint64_t ways = (cache.b >> 22) + 1, partitions = (cache.b >> 12 & 0x3ff) + 1;
      largest = std::max(largest, ways * partitions * ((cache.b & 0xfff) + 1) * (cache.c + std::uint64_t{1}));
    }
    if (largest != 0) return largest;
  }
  return 0;
}

// By their numbers in an instruction.
inline constexpr int general_registers[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                            REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15};
inline constexpr unsigned general_register_count = std::size(general_registers);

inline std::int64_t general_register(const ucontext_t& context, unsigned number) {
  return context.uc_mcontext.gregs[general_registers[number]];
}

inline std::uint64_t interrupted_address(const ucontext_t& context) {
  return context.uc_mcontext.gregs[REG_RIP];
}

// A bit for each vector register that seems to hold a denormal, in a thread that has computed with one. The
// flag that tells so stays set, and is left so: gfortran reports it at STOP.
inline std::uint32_t registers_with_denormals(const ucontext_t& context) {
  constexpr unsigned met_denormal = 1 << 1, denormals_are_zero = 1 << 6, flush_to_zero = 1 << 15;
  const auto* state = context.uc_mcontext.fpregs;
  if (state == nullptr ||
      (state->mxcsr & (met_denormal | denormals_are_zero | flush_to_zero)) != met_denormal)
    return 0;
  std::uint32_t found = 0;
  for (unsigned number = 0; number < std::size(state->_xmm); ++number) {
    for (const std::uint32_t word : state->_xmm[number].element) {
      if (may_be_part_of_denormal(word)) found |= 1U << number;
    }
  }
  return found;
}

// The clock's ticks for a chain of multiplications of the double with these bits. Only for a signal handler,
// which has floating-point flags of its own. It loads its operands and stores each result, as a compiled loop
// does: on Zen 3 a denormal costs a third more without that, and four fifths more with it.
inline std::uint64_t time_multiplications(std::uint64_t bits) {
  constexpr std::uint64_t one = 0x3ff0000000000000;
  constexpr int attempts = 3, length = 512;
  std::uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::uint64_t level = bits;
    int left = length;
    asm volatile("lfence");
    const std::uint64_t start = __builtin_ia32_rdtsc();
    asm volatile(
        "movsd %0, %%xmm0\nmovsd %2, %%xmm1\n"
        ".p2align 5\n1: mulsd %%xmm1, %%xmm0\nmovsd %%xmm0, %0\ndec %1\njnz 1b\nlfence"
        : "+m"(level), "+r"(left)
        : "m"(one)
        : "xmm0", "xmm1");
    least = std::min<std::uint64_t>(least, __builtin_ia32_rdtsc() - start);
  }
  return least;
}

}  // namespace sonde::arch
