#pragma once

#include <sys/uio.h>
#include <ucontext.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>

#include "hpcrun-like/arch/abi.hpp"
#include "hpcrun-like/arch/system_call.hpp"
#include "hpcrun-like/arch/thread_state.hpp"

namespace sonde::arch {

static_assert(place_in_signal_frame(program_counter) ==
              sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc));

// Calls `set` with the DWARF number and the value of each.
template <class Set>
void read_registers(const ucontext_t& context, Set set) {
  for (unsigned number = 0; number < stack_pointer; ++number) set(number, context.uc_mcontext.regs[number]);
  set(stack_pointer, context.uc_mcontext.sp);
  set(program_counter, context.uc_mcontext.pc);
}

// For a context that is at the first instruction of a function.
inline std::uint64_t return_address_at_entry(const ucontext_t& context) {
  return context.uc_mcontext.regs[link_register];
}

// Those that a function must preserve are the only ones that its callers' rules can name. To clobber x30
// makes the compiler save the return address first.
template <class Set>
[[gnu::always_inline]] inline void read_own_registers(Set set) {
  std::uint64_t values[std::size(preserved)];
  asm volatile(
      "adr x9, .\n"
      "mov x10, sp\n"
      "stp x9, x10, [%1]\n"
      "str x29, [%1, #16]\n"
      "stp x19, x20, [%1, #24]\n"
      "stp x21, x22, [%1, #40]\n"
      "stp x23, x24, [%1, #56]\n"
      "stp x25, x26, [%1, #72]\n"
      "stp x27, x28, [%1, #88]"
      : "=m"(values)
      : "r"(values)
      : "x9", "x10", "x30");
  for (std::size_t i = 0; i < std::size(preserved); ++i) set(preserved[i], values[i]);
}

// The registers that hold a system call's arguments.
inline constexpr unsigned argument_registers[] = {0, 1, 2, 3, 4, 5};

// In registers that no caller has a claim to, so that the rules at `pc` hold for all three.
[[gnu::always_inline]] inline OwnFrame own_frame() {
  register std::uint64_t pc asm("x9");
  register std::uint64_t sp asm("x10");
  register std::uint64_t bp asm("x11");
  asm volatile("adr %0, .\nmov %1, sp\nmov %2, x29" : "=r"(pc), "=r"(sp), "=r"(bp) : : "x30");
  return {pc, sp, bp};
}

// Whether a signal's context shows if the thread was in the kernel. Here the kernel restores every register
// and flag, so handler/tick_filter.hpp has to tell. The functions below are for a thread that was there.
inline constexpr bool context_shows_kernel = false;

inline bool may_return_from_kernel(const ucontext_t& /*context*/) { return true; }

// Code can be executable and not readable.
inline std::uint32_t instruction_at(std::uint64_t address) {
  std::uint32_t word = 0;
  const iovec local{&word, sizeof word};
  const iovec remote{reinterpret_cast<void*>(address), sizeof word};
  runtime::system_call(SYS_process_vm_readv, runtime::system_call(SYS_gettid), &local, 1, &remote, 1, 0);
  return word;
}

inline bool is_system_call_at(std::uint64_t address) {
  constexpr std::uint32_t svc = 0xd4000001;
  return instruction_at(address) == svc;
}

inline bool may_return_from_fault(const ucontext_t& context) {
  const std::uint64_t pc = context.uc_mcontext.pc;
  return !is_system_call_at(pc - shortest_instruction) && !is_system_call_at(pc);
}

// If the kernel was about to start a handler of another signal, the context that it had saved for that.
inline const ucontext_t* context_under_new_handler(const ucontext_t& context) {
  // The kernel's frame: the information, the context, and a frame record that repeats two of its registers.
  constexpr std::uint32_t asks_for_sigreturn = 0xd2801168;
  constexpr std::uint64_t least_size = sizeof(siginfo_t) + sizeof(ucontext_t), most_extra = 128 << 10;
  const mcontext_t& now = context.uc_mcontext;
  if (now.regs[29] - now.sp - least_size > most_extra ||
      instruction_at(now.regs[link_register]) != asks_for_sigreturn)
    return nullptr;
  const auto* under = reinterpret_cast<const ucontext_t*>(now.sp + sizeof(siginfo_t));
  const auto* record = reinterpret_cast<const std::uint64_t*>(now.regs[29]);
  const mcontext_t& saved = under->uc_mcontext;
  return record[0] == saved.regs[29] && record[1] == saved.regs[link_register] ? under : nullptr;
}

// The system call that the kernel has rewound, to make it again after the handler.
inline std::optional<RewoundCall> rewound_call(const ucontext_t& context) {
  if (!is_system_call_at(context.uc_mcontext.pc)) return std::nullopt;
  return RewoundCall{static_cast<int>(context.uc_mcontext.regs[8]), context.uc_mcontext.regs[1]};
}

// Makes such a call fail with EINTR after all.
inline void interrupt_call(ucontext_t& context) {
  context.uc_mcontext.pc += shortest_instruction;
  context.uc_mcontext.regs[0] = -EINTR;
}

}  // namespace sonde::arch
