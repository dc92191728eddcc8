#include "hpcrun-like/handler/private_task.hpp"

#include <sched.h>

namespace sonde::runtime {
namespace {

constexpr long thread_flags =
    CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
constexpr long close_range_call = 436;  // older headers have no name for these two
constexpr long close_range_unshare = 2;

// Leaves the shared table for an empty one.
bool leave_descriptor_table() {
  if (system_call(close_range_call, 0, ~0U, close_range_unshare) == 0) return true;
  if (system_call(SYS_unshare, CLONE_FILES) != 0) return false;
  system_call(SYS_close, 0);  // makes room for reading the table's size
  for (std::uint64_t number = read_status_number("FDSize"); number-- > 0;) system_call(SYS_close, number);
  return true;
}

void run_task(void (*work)(void*), void* argument) {
  leave_descriptor_table();
  work(argument);
}

// With no stack, the new thread borrows the caller's, below the red zone.
long clone_task(long flags, char* stack_top, std::atomic<int>* id, void (*work)(void*), void* argument) {
  long result = SYS_clone;
  register auto* id_to_clear asm("r10") = id;
  register auto* entry asm("r12") = &run_task;
  register auto* first asm("r13") = work;
  register auto* second asm("r14") = argument;
  asm volatile(
      "syscall\n"
      "test %%rax, %%rax\n"
      "jnz 1f\n"
      "sub $128, %%rsp\n"
      "and $-16, %%rsp\n"
      "mov %%r13, %%rdi\n"
      "mov %%r14, %%rsi\n"
      "call *%%r12\n"
      "xor %%edi, %%edi\n"
      "mov %[exit], %%eax\n"
      "syscall\n"
      "1:"
      : "+a"(result)
      : "D"(flags), "S"(stack_top), "d"(id), "r"(id_to_clear), "r"(entry), "r"(first),
        "r"(second), [exit] "i"(SYS_exit)
      : "rcx", "r11", "memory", "cc");
  return result;
}

}  // namespace

void run_privately(void (*work)(void*), void* argument) {
  if (starting_alone) return work(argument);
  const AllSignalsBlocked blocked;
  // At the limit on threads, a descriptor borrowed for a moment is better than lost data.
  if (clone_task(thread_flags | CLONE_VFORK, nullptr, nullptr, work, argument) < 0) work(argument);
}

bool start_private_thread(void (*work)(void*), char* stack_top, std::atomic<int>& id) {
  const AllSignalsBlocked blocked;
  return clone_task(thread_flags | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID, stack_top, &id, work,
                    nullptr) > 0;
}

std::uint64_t read_status_number(std::string_view key) {
  char buffer[512];
  std::uint64_t number = 0;
  for_each_line("/proc/self/status", buffer, [&](std::string_view line) {
    if (take_field(line, ':') != key) return true;
    number = to_number(line);
    return false;
  });
  return number;
}

}  // namespace sonde::runtime
