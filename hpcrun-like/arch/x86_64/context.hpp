#pragma once

#include <sys/syscall.h>
#include <ucontext.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>

#include "hpcrun-like/arch/abi.hpp"
#include "hpcrun-like/arch/thread_state.hpp"

namespace sonde::arch {

// Calls `set` with the DWARF number and the value of each.
template <class Set>
void read_registers(const ucontext_t& context, Set set) {
  constexpr int in_dwarf_order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (unsigned number = 0; number < std::size(in_dwarf_order); ++number)
    set(number, context.uc_mcontext.gregs[in_dwarf_order[number]]);
}

// For a context that is at the first instruction of a function.
inline std::uint64_t return_address_at_entry(const ucontext_t& context) {
  return *reinterpret_cast<const std::uint64_t*>(context.uc_mcontext.gregs[REG_RSP]);
}

// Those that a function must preserve are the only ones that its callers' rules can name. They are stored in
// the order of `preserved`.
template <class Set>
[[gnu::always_inline]] inline void read_own_registers(Set set) {
  std::uint64_t values[std::size(preserved)];
  asm volatile(
      "lea 0(%%rip), %%rax\n"
      "mov %%rax, 0(%1)\n"
      "mov %%rsp, 8(%1)\n"
      "mov %%rbp, 16(%1)\n"
      "mov %%rbx, 24(%1)\n"
      "mov %%r12, 32(%1)\n"
      "mov %%r13, 40(%1)\n"
      "mov %%r14, 48(%1)\n"
      "mov %%r15, 56(%1)"
      : "=m"(values)
      : "d"(values)
      : "rax");
  for (std::size_t i = 0; i < std::size(preserved); ++i) set(preserved[i], values[i]);
}

// The registers that hold a system call's arguments, in DWARF's numbering. vfork keeps its return address in
// one.
inline constexpr unsigned argument_registers[] = {5, 4, 1, 10, 8, 9};

[[gnu::always_inline]] inline OwnFrame own_frame() {
  OwnFrame frame{};
  asm volatile("mov %%rbp, %2\nmov %%rsp, %1\nlea 0(%%rip), %0"
               : "=a"(frame.pc), "=d"(frame.sp), "=c"(frame.bp));
  return frame;
}

// Whether a signal's context shows if the thread was in the kernel: see handler/tick_filter.hpp.
inline constexpr bool context_shows_kernel = true;

// The `syscall` instruction leaves its return address in rcx, and a call that is to be restarted is rewound.
inline constexpr greg_t system_call_size = 2;

// A fault sets the resume flag, but so does an interrupt in the middle of a string instruction.
inline bool may_return_from_fault(const ucontext_t& context) {
  constexpr greg_t resume_flag = 1 << 16;
  return (context.uc_mcontext.gregs[REG_EFL] & resume_flag) != 0;
}

// Whether the signal may have come on the way back from a system call or a fault.
inline bool may_return_from_kernel(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  return ((registers[REG_RCX] - registers[REG_RIP]) & ~system_call_size) == 0 ||
         may_return_from_fault(context);
}

// If the kernel was about to start a handler of another signal, the context that it had saved for that.
inline const ucontext_t* context_under_new_handler(const ucontext_t& context) {
  // The kernel's frame: a return address, a context with a short mask, the information, the aligned vectors.
  constexpr greg_t context_size = offsetof(ucontext_t, uc_sigmask) + 8;
  constexpr std::uint64_t most_to_vectors = 256;
  const greg_t* registers = context.uc_mcontext.gregs;
  const greg_t saved = registers[REG_RSP] + 8;
  if (registers[REG_RAX] != 0 || registers[REG_RDX] != saved || registers[REG_RSI] != saved + context_size)
    return nullptr;
  const auto* under = reinterpret_cast<const ucontext_t*>(saved);
  const auto vectors = reinterpret_cast<std::uint64_t>(under->uc_mcontext.fpregs);
  return vectors - registers[REG_RSI] < most_to_vectors ? under : nullptr;
}

// The system call that the kernel has rewound, to make it again after the handler.
inline std::optional<RewoundCall> rewound_call(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  if (registers[REG_RCX] - registers[REG_RIP] != system_call_size) return std::nullopt;
  const greg_t number = registers[REG_RAX];
  return RewoundCall{number == SYS_open ? SYS_openat : number,
                     static_cast<std::uint64_t>(registers[REG_RSI])};
}

// Makes such a call fail with EINTR after all.
inline void interrupt_call(ucontext_t& context) {
  context.uc_mcontext.gregs[REG_RIP] += system_call_size;
  context.uc_mcontext.gregs[REG_RAX] = -EINTR;
}

}  // namespace sonde::arch
